dtrans_library(dtrans_model
  SOURCES checkpoint.cpp config.cpp safetensors.cpp shape.cpp stored_floats.cpp tensor.cpp
  USES dtrans_support)
