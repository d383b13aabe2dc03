dtrans_library(dtrans_numerics
  SOURCES attend.cpp block.cpp f32.cpp matmul.cpp norm.cpp recurrent.cpp vector.cpp)
