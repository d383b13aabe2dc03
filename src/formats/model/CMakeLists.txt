dtrans_library(dtrans_model
  SOURCES checkpoint.cpp config.cpp encoding.cpp gguf.cpp gguf_files.cpp gguf_model.cpp
    layer_tensors.cpp llama2c.cpp random_model.cpp rope_settings.cpp
    safetensors.cpp spec.cpp stored_tensor.cpp tensor.cpp
  USES dtrans_support dtrans_numerics)
