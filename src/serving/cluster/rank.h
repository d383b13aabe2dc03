// The life of one rank.
#pragma once

#include "serving/cluster/messages.h"

namespace dtrans::cluster {

/// What a rank needs from the layers above.
struct Equipment {
  compiler::Program whole;
  std::vector<Token> eos;
  std::function<std::unique_ptr<engine::Device>(const compiler::Program& stage, const File* cache)>
      open;
};

[[noreturn]] void serve(const Plan& plan, const std::function<Equipment(const Monitor&)>& equip);

}  // namespace dtrans::cluster
