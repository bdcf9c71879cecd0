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
      - netCDF4==1.7.*
      - opm==2026.4
      - pyproj==3.8.*
      - python-calamine==0.12.*
      - rasterio==1.5.*
      - flopy==3.12.*
      - pyogrio==0.13.*
      - shapely==2.2.*
