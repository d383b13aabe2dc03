#include "fpga/synthesis/yosys.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/process.h"
#include "base/support/replacement.h"
#include "base/support/temporary_folder.h"

namespace dtrans::synthesis {
namespace {

namespace fs = std::filesystem;
using backend::Fpga;
using backend::SourceFile;

// Or its constants become parameters of the box, which Yosys cannot derive.
void remove_body(std::vector<SourceFile>& files, const std::string& module) {
  for (auto& [name, text] : files) {
    if (fs::path(name).stem() == module)
      text = text.substr(0, text.find("\n);")) + "\n);\nendmodule\n";
  }
}

std::vector<SourceFile> inputs_of(const Job& job, const backend::Hardware& hardware,
                                  Fpga::Family family) {
  std::vector<SourceFile> files = backend::core_sources(hardware);
  std::string script = "read_slang --ignore-assertions -F dtrans_core.f --top " + job.top;
  for (const std::string& module : job.left_out) {
    script += " --blackboxed-module " + module;
    remove_body(files, module);
  }
  if (job.top == kHarness) {
    const std::string name = job.top + ".sv";
    files.push_back({name, backend::embedded_text("fpga/ecp5/" + name)});
    script += " " + name;
  }
  // The last steps only check, and give every wire a long name.
  script += fmt::format("\n{} -top {} -run :check\n", synthesis_command(family), job.top);
  script += "blackbox =A:whitebox\nopt_clean\nwrite_blif -noalias netlist.blif\n";
  if (job.top == kHarness) script += "write_json netlist.json\n";
  files.push_back({"script.ys", script});
  return files;
}

struct Run {
  std::string top;
  std::vector<SourceFile> inputs;
  fs::path netlist;
};

void make(const Tool& yosys, const Run& run, const Monitor& monitor) {
  const TemporaryFolder folder(run.netlist.parent_path());
  const fs::path log = fs::path(run.netlist).replace_extension(".log");
  backend::write_files(run.inputs, folder.path());
  write_atomically(log, "");
  if (!run_process({yosys.program, "-q", "-w", "Resizing cell port", "script.ys"}, folder.path(),
                   log, monitor)) {
    fail(ErrorKind::device, "Yosys failed on {}; {} says why, or is empty if memory ran out",
         run.top, quote_path(log));
  }
  if (run.top == kHarness)
    rename_file(folder.path() / "netlist.json", fs::path(run.netlist).replace_extension(".json"));
  rename_file(folder.path() / "netlist.blif", run.netlist);
}

// The first failure stops the other runs.
void make_all(const Tool& yosys, std::span<const Run> runs, std::size_t threads,
              const Monitor& monitor) {
  std::atomic<std::size_t> started = 0;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> stops = false;
  const auto work = [&] {
    try {
      for (std::size_t next = started++; next < runs.size() && !stops; next = started++, ++done)
        make(yosys, runs[next], {.cancel = &stops});
    } catch (...) {
      if (!stops.exchange(true)) throw;
    }
  };
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(threads, runs.size()))
    workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) {
    do {
      if (is_cancelled(monitor)) stops = true;
      report(monitor, {"synthesising", done, runs.size(), Progress::Unit::steps});
    } while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready);
    worker.get();
  }
  throw_if_cancelled(monitor);
  report(monitor, {"synthesising", runs.size(), runs.size(), Progress::Unit::steps});
}

}  // namespace

std::string synthesis_command(Fpga::Family family) {
  if (family == Fpga::Family::ecp5) return "synth_ecp5";
  return "synth_xilinx -family xcup -uram -flatten -noiopad -noclkbuf -abc9 -nowidelut";
}

std::vector<fs::path> run_yosys(const Tool& yosys, const backend::Hardware& hardware,
                                Fpga::Family family, std::span<const Job> jobs, std::size_t threads,
                                const Monitor& monitor) {
  std::vector<fs::path> netlists;
  std::vector<Run> missing;
  for (const Job& job : jobs) {
    std::vector<SourceFile> inputs = inputs_of(job, hardware, family);
    netlists.push_back(cache_entry(yosys, inputs).replace_extension(".blif"));
    if (!path_exists(netlists.back()))
      missing.push_back({job.top, std::move(inputs), netlists.back()});
  }
  if (!missing.empty()) {
    notify(monitor, "running Yosys, which takes minutes; later runs reuse its netlists");
    make_all(yosys, missing, threads, monitor);
  }
  return netlists;
}

}  // namespace dtrans::synthesis
