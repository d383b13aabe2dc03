// Picks each kernel and its shape. This is the one file that nvcc compiles.
#include "devices/cuda/kernels/attend.h"
#include "devices/cuda/kernels/matmul.h"

namespace dtrans::cuda {
namespace {

constexpr int kStreamedTogether = kWarp / kStrip;

struct Grid {
  int columns;
  int rows;
};

int groups_of(int count, int size) { return (count + size - 1) / size; }

/// The fewest with which the grid fills the GPU.
int warps_for(Grid grid, const Launch& launch, int least, int most) {
  return std::max(least,
                  std::min(groups_of(launch.resident_warps, grid.columns * grid.rows), most));
}

template <class Work>
cudaError_t start(void (*kernel)(Work), const Work& work, const Launch& launch, Grid grid,
                  int warps) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(grid.columns, grid.rows);
  config.blockDim = dim3(warps * kWarp);
  config.stream = launch.stream;
  return cudaLaunchKernelEx(&config, kernel, work);
}

template <class Format>
cudaError_t start_matmul(const MatmulWork& work, const Launch& launch) {
  const cudaError_t error =
      start(prepare<Format>, work, launch, {work.rows, 1}, std::min(work.blocks, kMostWarps));
  if (error != cudaSuccess) return error;
  if (work.rows > kMostStreamedRows) {
    return start(multiply_tile<Format>, work, launch,
                 {work.outputs / kBlock, groups_of(work.rows, kBlock)}, kTileThreads / kWarp);
  }
  const Grid grid{work.outputs / kStrip, groups_of(work.rows, kStreamedTogether)};
  const int useful = std::min(groups_of(work.blocks * kStrip, kWarp), kMostWarps);
  // A multiprocessor holds only 16 or 32 thread blocks, so single warps would leave it half empty.
  return start(work.rows == 1 ? stream_strip<Format, 1> : stream_strip<Format, kStreamedTogether>,
               work, launch, grid, warps_for(grid, launch, std::min(useful, 4), useful));
}

template <class Format>
cudaError_t start_attend(const AttendWork& work, const Launch& launch) {
  const cudaError_t error =
      start(append<Format>, work, launch, {work.kv_heads * work.head_blocks, work.rows}, 2);
  if (error != cudaSuccess) return error;
  const Grid grid{work.heads, work.rows};
  return start(attend<Format>, work, launch, grid,
               warps_for(grid, launch, work.head_blocks * kBlock / kWarp,
                         std::min(work.cache_blocks, kMostAttendWarps)));
}

}  // namespace

cudaError_t launch_matmul(DType dtype, const MatmulWork& work, const Launch& launch) {
  switch (dtype) {
    case DType::int8: return start_matmul<Int8>(work, launch);
    case DType::int4: return start_matmul<Int4>(work, launch);
    case DType::f16: return start_matmul<Half>(work, launch);
    case DType::bf16: return start_matmul<BrainHalf>(work, launch);
    default: return start_matmul<Float>(work, launch);
  }
}

cudaError_t launch_attend(DType dtype, const AttendWork& work, const Launch& launch) {
  return is_integer(dtype) ? start_attend<Int8>(work, launch) : start_attend<Float>(work, launch);
}

}  // namespace dtrans::cuda
