// The PTX instructions that CUDA C++ has no function for, or has only on some GPUs. The tests'
// emulator has a file of its own in place of this one.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <array>
#include <cstdint>

#define DTRANS_DEVICE __device__ __forceinline__
#define DTRANS_UNROLLED _Pragma("unroll")
#define DTRANS_PRAGMA(text) _Pragma(#text)
#define DTRANS_UNROLLED_BY(count) DTRANS_PRAGMA(unroll(count))
#define DTRANS_WATCH_SHARED(array, address, bytes, is_write)

namespace dtrans::cuda {

/// The tensor cores' mma.m16n8k32 in int8, for a whole warp: `c + a @ b`, in PTX's fragments.
DTRANS_DEVICE std::array<int, 4> mma(std::array<std::uint32_t, 4> a, std::array<std::uint32_t, 2> b,
                                     std::array<int, 4> c) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  // Turing has only a quarter of that shape.
  DTRANS_UNROLLED
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(c[i % 2 * 2]), "+r"(c[i % 2 * 2 + 1])
        : "r"(a[i]), "r"(b[i / 2]));
  }
#endif
  return c;
}

/// Copies 16 bytes to shared memory. From Ampere on, the thread goes on meanwhile.
DTRANS_DEVICE void copy_async(const void* /*array*/, void* shared, const void* global) {
  __pipeline_memcpy_async(shared, global, 16);
}
DTRANS_DEVICE void commit_copies() { __pipeline_commit(); }
/// Until no more than `pending` of this thread's commits are under way.
DTRANS_DEVICE void wait_for_copies(int pending) { __pipeline_wait_prior(pending); }

// From Hopper on, a kernel starts before the one before it has ended, and fetches its constants
// meanwhile: programmatic dependent launch. On earlier GPUs these three do nothing.

/// `start` and `bytes` are multiples of 16.
DTRANS_DEVICE void prefetch_to_l2([[maybe_unused]] const void* start, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start), "r"(bytes));
#endif
}

DTRANS_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Every kernel calls this before it touches anything that a kernel writes.
DTRANS_DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace dtrans::cuda
