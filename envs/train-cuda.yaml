channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - h5py=3.16
  - tqdm=4.70
  - safetensors=0.8
  - pip=26
  - pip:
      - torch==2.13.* # PyPI's build brings CUDA, and installs on a login node that has no driver
