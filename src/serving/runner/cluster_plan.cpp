#include "serving/runner/cluster_plan.h"

#include <sys/resource.h>

#include "base/support/fail.h"
#include "base/support/process.h"
#include "compiler/ir/stages.h"
#include "compiler/loader/drafting.h"
#include "devices/open/open_device.h"
#include "formats/archive/archive.h"
#include "fpga/backend/memory_map.h"
#include "fpga/backend/schedule.h"
#include "serving/cluster/launcher.h"
#include "serving/cluster/ring_link.h"

namespace dtrans::runner {
namespace {

namespace fs = std::filesystem;

// A microbatch is in flight for each pipeline stage, and every card holds the KV slots of them all.
void require_room(const compiler::Program& program, const backend::Hardware& hardware,
                  std::size_t stages, std::size_t tensor_cards, std::size_t batch_size) {
  for (const compiler::Program& stage : compiler::split_into_stages(program, stages))
    backend::map_ring(stage, hardware, tensor_cards, {.slots = stages * batch_size});
}

std::size_t fewest_cards(const compiler::Program& program, const SessionOptions& session,
                         std::size_t batch_size) {
  const std::size_t stages = devices::count_stages(session);
  const std::size_t tensor_cards = session.accelerator.tensor_cards;
  compiler::split_into_stages(program, stages);
  if (!is_card(session.device)) return 1;
  backend::require_fusion(session.accelerator);
  const backend::Hardware hardware = backend::load_hardware(session.accelerator);
  require_room(program, hardware, stages, tensor_cards, batch_size);
  std::size_t fewest = stages;
  try {
    for (; fewest > 1; --fewest)
      require_room(program, hardware, fewest - 1, tensor_cards, batch_size);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::limit) throw;
  }
  return fewest;
}

// A rank on another host may start in another folder.
std::string from_anywhere(const fs::path& name) {
  return path_exists(name) ? fs::absolute(name) : name;
}

// Out of descriptors, mpirun hangs rather than fails.
void require_descriptors(std::size_t cards) {
  const std::size_t needed = 64 + 8 * cards;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  fail(ErrorKind::limit,
       "{} cards need {} open files, but the limit is {}; raise it with ulimit -n", cards, needed,
       limit.rlim_cur);
}

fs::path program_for(const ClusterOptions& options) {
  if (!options.program.empty()) return fs::absolute(options.program);
  if (const auto found = find_program("dtrans")) return *found;
  fail(ErrorKind::not_found, "ranks run the dtrans program, which is not on the PATH");
}

bool needs_supervisor(const SessionOptions& session, const ClusterOptions& it) {
  return session.cards != 1 || it.replicas != 1 || it.spares > 0 || !it.hostfile.empty() ||
         !it.inject.empty() || session.device == Device::xrt;
}

// A link of its own, so that the ranks keep these weights if the user compiles others.
class SharedModel {
 public:
  SharedModel(const loader::LoadedModel& model, fs::path file, const Monitor& monitor)
      : file_(std::move(file)), checksum_(model.checksum) {
    std::error_code error;
    fs::remove(file_, error);
    if (model.options.tokenizer.empty()) {
      fs::create_hard_link(model.file, file_, error);
      if (!error && archive::Archive(file_).checksum() == checksum_) return;
      fs::remove(file_, error);
    }
    checksum_ = model.save(file_, monitor);
  }
  SharedModel(const SharedModel&) = delete;
  SharedModel& operator=(const SharedModel&) = delete;

  ~SharedModel() {
    std::error_code ignored;
    fs::remove(file_, ignored);
  }

  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

 private:
  fs::path file_;
  std::uint64_t checksum_;
};

}  // namespace

std::optional<cluster::Cluster> plan_cluster(const loader::LoadedModel& model,
                                             const SessionOptions& session,
                                             const ClusterOptions& options,
                                             std::size_t batch_size) {
  if (!needs_supervisor(session, options)) return std::nullopt;
  const compiler::Program& program = model.program;
  const AcceleratorOptions& accelerator = session.accelerator;
  if (!accelerator.waveform.empty())
    fail(ErrorKind::invalid_argument, "a waveform can be written only for a lone card");
  devices::cpu_options(session);
  loader::open_drafting(program, session,
                        1);  // What a rank cannot load would count as its failure.

  cluster::Cluster it;
  it.options = options;
  it.options.program = program_for(it.options);
  it.fewest_cards = fewest_cards(program, session, batch_size);
  const std::size_t stages = devices::count_stages(session);
  it.cards = cluster::find_cards(it.options, stages, accelerator.tensor_cards);
  it.campaign = cluster::parse_campaign(it.options.inject, it.cards.size());
  require_descriptors(it.cards.size());
  if (stages > 1 || has_other_hosts(it)) it.mpirun = cluster::Mpirun::find(stages > 1);

  it.config.context = program.context;
  it.config.session = session;
  if (session.speculate != "off" && session.speculate != "lookup")
    it.config.session.speculate = from_anywhere(session.speculate);
  it.config.ranks = stages;
  it.config.batch_size = batch_size;
  it.config.replay_share = it.options.replay_share;
  it.config.without.assign(accelerator.without.begin(), accelerator.without.end());
  it.config.hardware = from_anywhere(accelerator.hardware);
  for (const auto& [key, value] : accelerator.settings) it.config.settings.push_back({key, value});
  it.config.xclbin = from_anywhere(accelerator.xclbin);
  return it;
}

bool has_other_hosts(const cluster::Cluster& cluster) {
  return std::ranges::any_of(cluster.cards, &cluster::Card::is_remote);
}

double run_on_cluster(cluster::Cluster cluster, const loader::LoadedModel& model,
                      const fs::path& state, engine::JobQueue& queue, cluster::EventLog& event_log,
                      const Monitor& monitor) {
  cluster.state = state;
  cluster.config.model = state / "model.dtrans";
  const SharedModel shared(model, cluster.config.model, monitor);
  cluster.config.model_checksum = shared.checksum();
  cluster.weights = model.program.data;
  return cluster::supervise(cluster, queue, event_log, monitor);
}

}  // namespace dtrans::runner
