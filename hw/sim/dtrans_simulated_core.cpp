// Compiled with Verilator's output into the library that the `rtl` device loads.
#include <string>

#include "Vdtrans_simulated_core.h"
#include "pins.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

namespace {
thread_local std::string failure;
}

// Verilator's own would end the process.
void vl_stop(const char* filename, int linenum, const char* /*hier*/) {
  if (failure.empty()) failure = std::string(filename) + ":" + std::to_string(linenum);
}

namespace dtrans::rtl {
namespace {

template <class Array>
std::uint8_t* bytes_of(Array& array) {
  return reinterpret_cast<std::uint8_t*>(&array[0]);
}

// Whatever the core does not reset starts at random, as it does after a fault on a board.
class RandomContext : public VerilatedContext {
 public:
  RandomContext() {
    threads(1);  // Else it starts an idle thread for every core.
    randReset(2);
    randSeed(1);
    assertOn(false);
    traceEverOn(VM_TRACE != 0);
    Verilated::threadContextp(this);
  }
};

class VerilatedCore final : public Core {
 public:
  explicit VerilatedCore(const CoreOptions& options)
      : top_(&context_), coverage_(options.coverage), half_cycle_ps_(options.half_cycle_ps) {
#if VM_TRACE
    top_.trace(&waveform_, kAllLevels);
    waveform_.open(options.waveform);
#endif
    settle(0, false);
  }

  VerilatedCore(const VerilatedCore&) = delete;
  VerilatedCore& operator=(const VerilatedCore&) = delete;

  ~VerilatedCore() override {
    Verilated::threadContextp(&context_);
    top_.final();
#if VM_TRACE
    waveform_.close();
#endif
#if VM_COVERAGE
    context_.coveragep()->write(coverage_.c_str());
#endif
  }

  Pins pins() override {
    Vdtrans_simulated_core& t = top_;
    return {&t.rst_n,
            {&t.lite_aw_valid, &t.lite_aw_address, &t.lite_aw_ready, &t.lite_w_valid,
             &t.lite_w_data, &t.lite_w_ready, &t.lite_b_valid, &t.lite_b_response, &t.lite_b_ready,
             &t.lite_ar_valid, &t.lite_ar_address, &t.lite_ar_ready, &t.lite_r_valid,
             &t.lite_r_response, &t.lite_r_data, &t.lite_r_ready},
            {{&t.ar_valid[0], &t.ar_address[0], &t.ar_shape[0], &t.ar_ready[0]},
             &t.r_valid[0],
             &t.r_last[0],
             &t.r_response[0],
             bytes_of(t.r_data),
             &t.r_ready[0],
             {&t.aw_valid[0], &t.aw_address[0], &t.aw_shape[0], &t.aw_ready[0]},
             &t.w_valid[0],
             &t.w_last[0],
             &t.w_strobe[0],
             bytes_of(t.w_data),
             &t.w_ready[0],
             &t.b_valid[0],
             &t.b_response[0],
             &t.b_ready[0]},
            {&t.probe_starts, &t.probe_works, &t.probe_ends, &t.probe_scores, &t.probe_running,
             &t.probe_vector},
            {&t.tx_valid[0], &t.tx_last[0], bytes_of(t.tx_data), &t.tx_ready[0], &t.rx_valid[0],
             &t.rx_last[0], bytes_of(t.rx_data)}};
  }

  const char* tick(bool dumps) override {
    Verilated::threadContextp(&context_);
    failure.clear();
    if (VM_TRACE != 0) settle(0, dumps);
    settle(top_.toggle ^ 1, dumps);
    return failure.empty() ? nullptr : failure.c_str();
  }

  void set_assertions(bool on) override { context_.assertOn(on); }

 private:
  static constexpr int kAllLevels = 99;

  void settle(int toggle, [[maybe_unused]] bool dumps) {
    top_.toggle = static_cast<Pin>(toggle);
    top_.eval();
#if VM_TRACE
    if (dumps) waveform_.dump(context_.time());
#endif
    context_.timeInc(half_cycle_ps_);
  }

  RandomContext context_;
  Vdtrans_simulated_core top_;
#if VM_TRACE
  VerilatedFstC waveform_;
#endif
  std::string coverage_;
  std::uint64_t half_cycle_ps_;
};

}  // namespace
}  // namespace dtrans::rtl

extern "C" __attribute__((visibility("default"))) dtrans::rtl::Core* dtrans_make_core(
    const dtrans::rtl::CoreOptions* options) {
  return new dtrans::rtl::VerilatedCore(*options);
}
