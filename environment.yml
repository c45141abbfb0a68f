# Builds Dusknet on any Linux, without root:
#   conda env create -f environment.yml && conda activate dusknet && make deps all
# `make deps` adds stb and protozero, which are only headers, to the environment.
name: dusknet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx >=12
  - conda-gcc-specs  # makes the compiler and its programs look in the environment
  - binutils
  - make
  - pkg-config
  - git
  - curl
  - openblas
  - libhwy >=1.0
  - fmt >=9
  - zlib
  - libexif
  - libjpeg-turbo >=2.0
  - libwebp-base >=1.0
  - libtiff >=4.5
  - libheif >=1.13
  - yaml
  - pugixml
  - icu
  - libcurl >=7.61
  - libmicrohttpd >=0.9.75
  - nlohmann_json >=3.9
  - gtest >=1.11
