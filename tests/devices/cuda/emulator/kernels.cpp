// The file that nvcc compiles, as plain C++.
#include "devices/cuda/launch.cu"
