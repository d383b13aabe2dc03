// The main function of a rank process.
#pragma once

#include "engine/drafter.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

/// What a rank needs from the layers above.
struct RankModel {
  compiler::Program whole;
  std::shared_ptr<const engine::Vocabulary> vocabulary;  ///< Only the leader has one.
  std::function<std::unique_ptr<engine::Device>(const compiler::Program& stage, const File* cache)>
      open;
  engine::Drafting drafting;  ///< Only the leader's.
};

[[noreturn]] void serve(const RankConfig& config,
                        const std::function<RankModel(const Monitor&)>& load);

}  // namespace dtrans::cluster
