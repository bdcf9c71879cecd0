channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - h5py=3.16
  - tqdm=4.70
  - pip=26
  - pip:
      - gstools==1.7.0
