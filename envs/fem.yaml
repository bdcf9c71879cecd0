channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - h5py=3.16
  - tqdm=4.70
  - numba=0.68
  - fenics-dolfinx=0.11
  - petsc4py=3.25
  - mpi4py=4.1
  - mpich=5.0
  - libblas=*=*openblas
  - c-compiler=2
