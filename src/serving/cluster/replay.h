// Computes a sample of the requests again on the CPU, which must give the same bits.
#pragma once

#include <map>
#include <memory>

#include "serving/cluster/messages.h"

namespace dtrans::cluster {

class Replay {
 public:
  /// `stage` must outlive this.
  Replay(const compiler::Program& stage, const Plan& plan, Monitor monitor);

  /// Rows wait to be computed together, which costs a fraction of a pass for each.
  void note(const Parcel& parcel, const engine::Logits& outputs);

  /// Like `note`, it throws if the device's outputs were wrong.
  void catch_up(std::uint64_t pass);

 private:
  struct Noted {
    std::uint64_t pass;
    engine::Row row;
    std::vector<float> residual;
    std::optional<std::uint64_t> digest;  // If it had outputs.
  };

  void start_request(std::size_t slot);
  void replay(std::vector<Noted>& noted);

  const compiler::Program& stage_;
  const Plan& plan_;
  Monitor monitor_;
  double owed_ = 0;                                    // Requests that are due to be sampled.
  std::map<std::size_t, std::vector<Noted>> sampled_;  // By slot.
  std::unique_ptr<engine::Device> twin_;
};

}  // namespace dtrans::cluster
