#include "devices/cpu/cpu_device.h"

#include <array>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include "base/support/fail.h"
#include "devices/cpu/reference_device.h"
#include "devices/cpu/vector_device.h"

namespace dtrans::cpu {
namespace {

constexpr std::array kFastestFirst = {Kernels::avx512, Kernels::avx_vnni, Kernels::avx2,
                                      Kernels::neon, Kernels::portable};

#if defined(__x86_64__)
// Clang's __builtin_cpu_supports knows it only from version 18 on.
bool has_avx_vnni() {
  std::array<unsigned, 4> words{};
  auto& [a, b, c, d] = words;
  return __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0 && (a & bit_AVXVNNI) != 0;
}
#endif

// Null if this processor lacks the instructions.
const KernelSet* find_kernels(Kernels kernels) {
#if defined(__x86_64__)
  // F16C needs no check: every processor with AVX2 and FMA has it.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 =
      has_avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  // Pairs of bf16 double the rate on Zen. We have not timed them on Intel's cores.
  const bool has_pairs = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  if (kernels == Kernels::avx512 && has_avx512)
    return has_pairs ? &kAvx512Bf16Kernels : &kAvx512Kernels;
  if (kernels == Kernels::avx_vnni && has_avx2 && has_avx_vnni()) return &avx_vnni_kernels();
  if (kernels == Kernels::avx2 && has_avx2) return &kAvx2Kernels;
#elif defined(__aarch64__)
  if (kernels == Kernels::neon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) return &kNeonKernels;
#endif
  return kernels == Kernels::portable ? &kPortableKernels : nullptr;
}

}  // namespace

bool is_available(Kernels kernels) {
  return kernels == Kernels::automatic || kernels == Kernels::reference ||
         find_kernels(kernels) != nullptr;
}

Kernels choose_kernels(Kernels asked) {
  if (asked != Kernels::automatic && is_available(asked)) return asked;
  std::string available;
  for (const Kernels kernels : kFastestFirst) {
    if (!is_available(kernels)) continue;
    if (asked == Kernels::automatic) return kernels;
    available += fmt::format("{}, ", name_of(kernels));
  }
  fail(ErrorKind::unsupported, "this processor cannot run the {} kernels; it can run {}reference",
       name_of(asked), available);
}

std::unique_ptr<engine::Device> make_device(const compiler::Program& program,
                                            const Options& options) {
  const Kernels kernels = choose_kernels(options.kernels);
  if (kernels == Kernels::reference) return make_reference_device(program);
  return std::make_unique<VectorDevice>(
      program, *find_kernels(kernels), options.threads,
      KvCache(program, {options.slots, program.context, options.pages}, options.cache),
      options.checkpoints);
}

AddProduct add_product_kernel(Kernels kernels) {
  const KernelSet* const set = find_kernels(choose_kernels(kernels));
  return (set != nullptr ? set : &kPortableKernels)->add_product;
}

}  // namespace dtrans::cpu
