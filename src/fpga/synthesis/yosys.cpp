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

// A black box must lose its body: else its constants become parameters, which Yosys cannot derive.
void remove_body(std::vector<SourceFile>& files, const std::string& module) {
  for (auto& [name, text] : files) {
    if (fs::path(name).stem() == module)
      text = text.substr(0, text.find("\n);")) + "\n);\nendmodule\n";
  }
}

std::vector<SourceFile> inputs_of(const Job& job, const backend::Hardware& hardware,
                                  const Fpga& fpga) {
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
  script += fmt::format("\n{} -top {} -run :check\n", synthesis_command(fpga), job.top);
  script += "blackbox =A:whitebox\nopt_clean\nwrite_blif -noalias netlist.blif\n";
  if (job.top == kHarness) script += "write_json netlist.json\n";
  files.push_back({"script.ys", script});
  return files;
}

std::vector<std::string> forms_of(const std::string& top) {
  if (top == kHarness) return {"json", "blif"};
  return {"blif"};
}

struct Run {
  std::string top;
  std::vector<SourceFile> inputs;
  CacheEntry entry;
};

void make(const Tool& yosys, const Run& run, const Monitor& monitor) {
  const TemporaryFolder folder = run.entry.work_folder();
  const fs::path log = run.entry.file("log");
  backend::write_files(run.inputs, folder.path());
  write_atomically(log, "");
  if (!run_process({yosys.program, "-q", "-w", "Resizing cell port", "script.ys"}, folder.path(),
                   log, monitor)) {
    fail(ErrorKind::device, "Yosys failed on {}; {} says why, or is empty if memory ran out",
         run.top, quote_path(log));
  }
  for (const std::string& form : forms_of(run.top)) {
    rename_file(folder.path() / ("netlist." + form), run.entry.file(form));
    run.entry.seal(form);
  }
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

std::string synthesis_command(const Fpga& fpga) {
  if (fpga.family == Fpga::Family::ecp5) return "synth_ecp5";
  return fmt::format("synth_xilinx -family {} {}-flatten -noiopad -noclkbuf -abc9 -nowidelut",
                     fpga.family == Fpga::Family::series7 ? "xc7" : "xcup",
                     fpga.resources.uram > 0 ? "-uram " : "");
}

std::vector<CacheEntry> run_yosys(const Tool& yosys, const backend::Hardware& hardware,
                                  const Fpga& fpga, std::span<const Job> jobs, std::size_t threads,
                                  const Monitor& monitor) {
  std::vector<CacheEntry> netlists;
  std::vector<Run> missing;
  for (const Job& job : jobs) {
    std::vector<SourceFile> inputs = inputs_of(job, hardware, fpga);
    const CacheEntry& entry = netlists.emplace_back(cache_entry(yosys, inputs));
    const auto is_there = [&](const std::string& form) { return entry.has_sealed(form, monitor); };
    if (!std::ranges::all_of(forms_of(job.top), is_there))
      missing.push_back({job.top, std::move(inputs), entry});
  }
  if (!missing.empty()) {
    notify(monitor, "running Yosys, which takes minutes; later runs reuse its netlists");
    make_all(yosys, missing, threads, monitor);
    trim_cache(netlists);
  }
  return netlists;
}

}  // namespace dtrans::synthesis
