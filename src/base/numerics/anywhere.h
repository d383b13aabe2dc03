// Marks the scalar steps that GPU kernels call too. Such a function may take the value of a
// constant but no reference to one, so tables come as arguments, and std::min gets copies.
#pragma once

#if defined(__CUDACC__)
#define DTRANS_ANYWHERE __host__ __device__
#else
#define DTRANS_ANYWHERE
#endif
