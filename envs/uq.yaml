channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - h5py=3.16
  - tqdm=4.70
  - pytorch-cpu=2.13
  - safetensors=0.8
  - scikit-learn=1.9
  - matplotlib-base=3.11
  - jinja2=3.1
  - pyyaml=6
