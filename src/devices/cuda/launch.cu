// Picks each kernel and its shape. This is the one file that nvcc compiles.
#include "devices/cuda/kernels/attend.h"
#include "devices/cuda/kernels/recurrent.h"
#include "devices/cuda/kernels/stream.h"
#include "devices/cuda/kernels/tile.h"

namespace dtrans::cuda {
namespace {

struct Grid {
  int columns;
  int rows;
};

int groups_of(int count, int size) { return (count + size - 1) / size; }

template <class Work>
cudaError_t start(void (*kernel)(Work), const Work& work, const Launch& launch, Grid grid,
                  int warps) {
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(grid.columns, grid.rows);
  config.blockDim = dim3(warps * kWarp);
  config.stream = launch.stream;
  config.attrs = &overlap;
  config.numAttrs = launch.overlaps ? 1 : 0;
  return cudaLaunchKernelEx(&config, kernel, work);
}

// As few waves of thread blocks as hold the strips, and as few strips for each as that allows.
cudaError_t start_streaming(void (*kernel)(MatmulWork), MatmulWork work, const Launch& launch,
                            int grid_rows) {
  const int strips = work.outputs / kStrip;
  const int columns = std::max(launch.multiprocessors / grid_rows, 1);
  work.strips = groups_of(strips, columns * groups_of(strips, columns * kMostStrips));
  return start(kernel, work, launch, {groups_of(strips, work.strips), grid_rows}, kRowWarps);
}

template <class Format>
cudaError_t start_matmul(const MatmulWork& work, const Launch& launch) {
  if (work.experts.chosen > 0)
    return start_streaming(stream_experts<Format>, work, launch, work.rows * work.experts.chosen);
  if (work.rows == 1 && work.blocks <= FusedRow<Format>::kMostBlocks)
    return start_streaming(stream_strips<Format, FusedRow<Format>>, work, launch, 1);
  const cudaError_t error = start(prepare<Format>, work, launch, {work.rows, 1}, kRowWarps);
  if (error != cudaSuccess) return error;
  if (work.rows <= kMostStreamedRows)
    return start_streaming(stream_strips<Format, PreparedRows<Format>>, work, launch,
                           groups_of(work.rows, PreparedRows<Format>::kRows));
  return start(multiply_tile<Format>, work, launch,
               {groups_of(work.rows, kBlock), work.outputs / kBlock}, kTileWarps);
}

template <class Format>
cudaError_t start_attend(const AttendWork& work, const Launch& launch) {
  // Generation has too few queries to fill the GPU with a warp each.
  const bool splits = !work.rows_share_slots || work.rows <= kMostStreamedRows;
  if (work.appends && work.rows_share_slots) {
    const cudaError_t error = start(append<Format>, work, launch, {work.kv_heads, work.rows}, 2);
    if (error != cudaSuccess) return error;
  }
  if (splits)
    return start(attend_split<Format>, work, launch, {work.heads, work.rows}, kSplitWarps);
  return start(attend_rows<Format>, work, launch, {work.heads, groups_of(work.rows, kQueryWarps)},
               kQueryWarps);
}

int grid_rows_for(const RecurrentWork& work) { return work.rows_share_slots ? 1 : work.rows; }

}  // namespace

// A Hopper that runs the PTX of an earlier GPU has no code to wait with.
cudaError_t kernels_can_overlap(bool& can) {
  cudaFuncAttributes attributes{};
  const cudaError_t error = cudaFuncGetAttributes(&attributes, append<Int8>);
  can = attributes.ptxVersion >= 90;
  return error;
}

cudaError_t launch_matmul(DType dtype, const MatmulWork& work, const Launch& launch) {
  switch (dtype) {
    case DType::int8: return start_matmul<Int8>(work, launch);
    case DType::int4: return start_matmul<Int4>(work, launch);
    case DType::f16: return start_matmul<Half>(work, launch);
    case DType::bf16: return start_matmul<BrainHalf>(work, launch);
    default: return start_matmul<Float>(work, launch);
  }
}

cudaError_t launch_vector(DType dtype, const VectorWork& work, const Launch& launch) {
  return start(is_integer(dtype) ? vector_op<Int8> : vector_op<Float>, work, launch,
               {groups_of(work.values, work.group), work.rows},
               std::min(groups_of(work.group, kWarp * kSlice), kVectorWarps));
}

cudaError_t launch_convolution(DType dtype, const ConvolutionWork& work, const Launch& launch) {
  return start(is_integer(dtype) ? convolve<Int8> : convolve<Float>, work, launch,
               {work.channels / kBlock, grid_rows_for(work.rows)}, kBlock / kWarp);
}

cudaError_t launch_delta_rule(DType dtype, const DeltaWork& work, const Launch& launch) {
  const auto columns = static_cast<int>(work.rule.value_heads * work.rule.value_size);
  return start(is_integer(dtype) ? delta_rule<Int8> : delta_rule<Float>, work, launch,
               {columns / kWarp, grid_rows_for(work.rows)}, 1);
}

cudaError_t launch_route(DType dtype, const RouteWork& work, const Launch& launch) {
  return start(is_integer(dtype) ? route<Int8> : route<Float>, work, launch, {work.rows, 1},
               kRouteWarps);
}

cudaError_t launch_attend(DType dtype, const AttendWork& work, const Launch& launch) {
  return is_integer(dtype) ? start_attend<Int8>(work, launch) : start_attend<Float>(work, launch);
}

}  // namespace dtrans::cuda
