// Each instruction set's source file defines a few primitives and then includes the shared
// kernels, all inside a namespace of its own and between these two macros.
//
// The instructions are enabled by pragma rather than by compiler flag, and every ordinary header
// is included here, before the pragma. Otherwise the linker could pick an AVX-512 copy of some
// inline function for the whole program.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "base/numerics/attend.h"
#include "base/numerics/block.h"
#include "base/numerics/matmul.h"
#include "base/numerics/norm.h"
#include "base/numerics/recurrent.h"
#include "base/numerics/tables.h"
#include "base/support/counting.h"
#include "compiler/ir/codebook.h"
#include "compiler/ir/layout.h"
#include "devices/cpu/kernel_set.h"

#define DTRANS_PRAGMA(text) _Pragma(#text)

#if defined(__clang__)
#define DTRANS_BEGIN_TARGET(features) \
  DTRANS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define DTRANS_END_TARGET DTRANS_PRAGMA(clang attribute pop)
#else
#define DTRANS_BEGIN_TARGET(features) \
  DTRANS_PRAGMA(GCC push_options) DTRANS_PRAGMA(GCC target(features))
#define DTRANS_END_TARGET DTRANS_PRAGMA(GCC pop_options)
#endif

#define DTRANS_INLINE [[gnu::always_inline]] inline
#define DTRANS_UNROLL DTRANS_PRAGMA(GCC unroll 16)
