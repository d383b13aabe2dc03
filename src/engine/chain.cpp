#include "engine/chain.h"

#include "compiler/ir/stages.h"

namespace dtrans::engine {
namespace {

class Chain final : public Device {
 public:
  Chain(std::vector<compiler::Program> stages, const OpenStage& open) : stages_(std::move(stages)) {
    for (const compiler::Program& stage : stages_) devices_.push_back(open(stage, devices_.size()));
  }

  [[nodiscard]] std::size_t pass_rows() const override { return devices_[0]->pass_rows(); }

  Logits step(std::span<const Row> rows, const Monitor& monitor) override {
    return trace(rows, monitor, nullptr);
  }

  Logits trace(std::span<const Row> asked, const Monitor& monitor, const Observer& shown) override {
    std::vector<Row> rows(asked.begin(), asked.end());
    std::size_t first_operation = 0;
    const auto renumbered = [&](Outputs it) {
      if (it.operation == compiler::kEmbedding && first_operation > 0) return;
      it.operation += first_operation;
      shown(it);
    };
    Logits outputs;
    for (std::size_t card = 0; card < devices_.size(); ++card) {
      for (std::size_t row = 0; row < outputs.size(); ++row)
        rows[row].residual = outputs[row].data();
      Device& device = *devices_[card];
      outputs = shown ? device.trace(rows, monitor, renumbered) : device.step(rows, monitor);
      first_operation += stages_[card].operations.size();
    }
    return outputs;
  }

  [[nodiscard]] Cycles cycles() const override {
    Cycles all;
    for (const auto& device : devices_) all += device->cycles();
    return all;
  }

  [[nodiscard]] std::optional<AcceleratorReport> report_since(
      const Cycles& start, const Cycles& prefilled) const override {
    std::optional<AcceleratorReport> report = devices_[0]->report_since({}, {});
    if (report) {
      (report->prefill = prefilled) -= start;
      (report->decode = cycles()) -= prefilled;
    }
    return report;
  }

 private:
  std::vector<compiler::Program> stages_;
  std::vector<std::unique_ptr<Device>> devices_;
};

}  // namespace

std::unique_ptr<Device> make_chain(const compiler::Program& whole, std::size_t cards,
                                   const OpenStage& open) {
  return std::make_unique<Chain>(compiler::share_out(whole, cards), open);
}

}  // namespace dtrans::engine
