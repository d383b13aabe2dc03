#include "fpga/report/estimate_page.h"

#include <fmt/format.h>

#include <algorithm>

#include "fpga/backend/isa.h"
#include "fpga/backend/released_names.h"
#include "fpga/report/chart.h"
#include "fpga/report/html.h"

namespace dtrans::page {
namespace {

constexpr std::array<std::string_view, 7> kOperations = {"qkv",  "attend", "attention_output", "up",
                                                         "down", "head",   "embedding"};

template <class Count>
double real(Count count) {
  return static_cast<double>(count);
}

struct NamedPhase {
  std::string_view name;
  const Phase& phase;
};

std::vector<NamedPhase> phases_of(const Estimate& it) {
  std::vector<NamedPhase> phases = {{"Prefill", it.prefill}};
  if (it.decode.cycles.total > 0) phases.push_back({"Decode", it.decode});
  return phases;
}

std::string headline(const Estimate& it) {
  const EndToEnd whole = it.report().end_to_end();
  const bool decodes = it.decode.cycles.total > 0;
  std::string text = fmt::format(
      R"(<div class="tiles">{}{}{}{}{}</div>)", tile("Latency", number(whole.latency_ms), "ms"),
      tile("First token", number(whole.first_token_ms), "ms"),
      tile("Generation", decodes ? number(whole.decode_tokens_per_second) : "none",
           "tokens a second"),
      tile("Memory traffic", number(it.memory_bytes() / 1e6), "MB"),
      tile("Energy", number(it.end_to_end_energy_mj()), "mJ"));

  std::vector<Cells> rows = {
      {"phase", "core, ms", "host, ms", "transfers", "register accesses", "bound by"}};
  for (const auto& [name, phase] : phases_of(it)) {
    const HostWork& host = phase.cycles.host;
    rows.push_back({std::string(name), number(real(phase.cycles.total) / it.clock_mhz / 1e3),
                    number(host.seconds * 1e3), number(real(host.transfers)),
                    number(real(host.register_accesses)), std::string(name_of(phase.bound()))});
  }
  return text +
         section("The core and its host",
                 fmt::format("The figures above include the host, and those below are for the "
                             "core alone, which takes {} ms.",
                             number(it.latency_ms())),
                 table(rows));
}

// The tracks of one pass, from `begin` to `end`.
std::string tracks(const Trace& trace, std::size_t pass, double begin, double end) {
  constexpr double kMargin = 64;
  constexpr double kWidth = 860;
  constexpr std::size_t kPitch = 22;
  const auto x_of = [&](double cycle) {
    return kMargin + kWidth * std::clamp((cycle - begin) / (end - begin), 0.0, 1.0);
  };
  std::string marks;
  for (const Unit unit : kUnits) {
    marks += fmt::format(R"(<text y="{}">{}</text>)", kPitch * static_cast<int>(unit) + 13,
                         with_usual_names(name_of(unit)));
  }
  for (int tick = 0; tick <= 4; ++tick) {
    const double cycle = begin + (end - begin) * tick / 4;
    marks += fmt::format(R"(<path class="grid" d="M{0:.1f} 0V112"/>)"
                         R"(<text x="{0:.1f}" y="126" text-anchor="middle">{1} µs</text>)",
                         x_of(cycle), number((cycle - begin) / trace.clock_mhz));
  }
  for (const Span& span : trace.spans) {
    if (span.pass != pass || real(span.end) <= begin || real(span.begin) >= end) continue;
    const std::string kind = span.operation.substr(span.operation.find('.') + 1);
    marks += fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="18" fill="{}">)"
                         "<title>{}: {} cycles</title></rect>\n",
                         x_of(real(span.begin)), kPitch * static_cast<int>(span.unit),
                         std::max(x_of(real(span.end)) - x_of(real(span.begin)) - 0.6, 0.6),
                         colour(std::ranges::find(kOperations, kind) - kOperations.begin()),
                         span.operation, number(real(span.end - span.begin)));
  }
  return fmt::format(R"(<svg class="timeline" viewBox="0 0 960 132" role="img">{}</svg>)", marks);
}

std::string timeline(const Trace& trace) {
  constexpr std::size_t kMostSpans = 3000;
  std::string body;
  const auto show = [&](std::string_view title, std::size_t pass, std::string_view start) {
    std::vector<Span> shown;
    std::ranges::copy_if(trace.spans, std::back_inserter(shown), [&](const Span& it) {
      return it.pass == pass && it.operation.starts_with(start);
    });
    if (shown.empty() || shown.size() > kMostSpans) return;
    body += fmt::format("<h3>{}</h3>{}", title,
                        tracks(trace, pass, real(std::ranges::min(shown, {}, &Span::begin).begin),
                               real(std::ranges::max(shown, {}, &Span::end).end)));
  };
  show("The prompt's first pass", 0, "");
  show("Its second layer", 0, "layer1.");
  const std::size_t last = trace.spans.back().pass;
  const std::string title =
      trace.source == "model" ? "The first step of generation" : "The last pass that was traced";
  if (last > 0) show(title, last, "");
  if (last > 0) show("Its second layer", last, "layer1.");
  for (std::size_t index = 0; index < kOperations.size(); ++index)
    body += key(kOperations.at(index), colour(index));
  return section("Timeline",
                 "A bar runs from a unit's first work on an instruction to its last, on the first "
                 "card, with fusion on. Point at one for its name.",
                 body);
}

std::string roofline(const Estimate& it) {
  const double giga = it.clock_mhz / 1e3;
  const double peak = it.multiply_adds_per_cycle * giga;
  const double bandwidth = it.bytes_per_cycle * giga;
  const auto point_of = [&](const Phase& phase) {
    return Point{phase.events.multiply_adds / phase.events.memory_bytes(),
                 phase.array_share * peak};
  };
  const Point ridge{peak / bandwidth, peak};
  Axis x{"multiply-adds for each byte moved", ridge.x / 8, ridge.x * 8};
  Axis y{"billions of multiply-adds a second", peak, peak * 1.6};
  for (const auto& [name, phase] : phases_of(it)) {
    x.least = std::min(x.least, point_of(phase).x / 2);
    x.most = std::max(x.most, point_of(phase).x * 2);
    y.least = std::min({y.least, point_of(phase).y / 2, x.least * bandwidth});
  }

  Chart chart(x, y);
  chart.add_line({{x.least, x.least * bandwidth}, ridge, {x.most, peak}}, colour(9));
  for (std::size_t index = 0; const auto& [name, phase] : phases_of(it)) {
    const std::string label = fmt::format("{}: {} of the {}", name,
                                          percent(std::max(phase.memory_share, phase.array_share)),
                                          phase.is_bound_by_memory() ? "bandwidth" : "array");
    chart.add_dot(point_of(phase), 7, colour(index), label);
    chart.add_label(point_of(phase), label, phase.is_bound_by_memory() ? "start" : "middle",
                    26 + 14 * real(index++));
  }
  return section("Roofline",
                 fmt::format("The slope is the memory's {} GB/s, and the flat is the array's {} "
                             "multiply-adds a cycle.",
                             number(bandwidth), number(it.multiply_adds_per_cycle)),
                 chart.svg());
}

std::string bar_of(const Cycles::ByCause& causes, std::uint64_t total) {
  std::string bar;
  std::string keys;
  for (std::size_t index = 0; index < isa::kCauseNames.size(); ++index) {
    const std::string name(isa::kCauseNames.at(index));
    const double share = real(causes.at(backend::with_released_names(name))) / real(total);
    bar += fmt::format(R"(<span style="width:{:.3f}%;background:{}"></span>)", 100 * share,
                       colour(index));
    if (share >= 0.0005) keys += key(name + " " + percent(share), colour(index));
  }
  return fmt::format(R"(<div class="bar">{}</div>{})", bar, keys);
}

std::string causes(const Estimate& it) {
  std::string body;
  for (const auto& [name, phase] : phases_of(it)) {
    const Cycles& cycles = phase.cycles;
    body +=
        fmt::format("<h3>{0}, {1} cycles: the array</h3>{2}<h3>{0}: the first memory port</h3>{3}",
                    name, number(real(cycles.total)), bar_of(cycles.array, cycles.total),
                    bar_of(cycles.memory, cycles.total));
  }
  return section("Where the cycles go",
                 "Matmul, attend and stream are work. The rest say what was waited for.", body);
}

std::string mechanisms(const Study& study) {
  const Estimate& all = study.with_all;
  const auto change = [](double off, double on) {
    return on == 0 ? "–" : fmt::format("{:+.1f}%", 100 * (off / on - 1));
  };
  std::vector<Cells> rows = {{"without", "latency, ms", "prefill", "decode", "traffic", "energy"}};
  for (const auto& [mechanism, off] : study.mechanisms) {
    rows.push_back({std::string(name_of(mechanism)), number(off.latency_ms()),
                    change(real(off.prefill.cycles.total), real(all.prefill.cycles.total)),
                    change(real(off.decode.cycles.total), real(all.decode.cycles.total)),
                    change(off.memory_bytes(), all.memory_bytes()),
                    change(off.energy_mj().value_or(Range()).middle(),
                           all.energy_mj().value_or(Range()).middle())});
  }
  return section(
      "What each mechanism is worth",
      fmt::format("Against a modelled {} ms with all four on. The core cannot run without fusion, "
                  "so no simulation has checked that row.",
                  number(all.latency_ms())),
      table(rows));
}

std::string resources(const Estimate& it) {
  if (it.units.empty()) return section("Resources", "The hardware file has no [fpga] table.", "");
  const auto row_of = [](std::string name, const auto& figure) {
    Cells row = {std::move(name)};
    for (const auto kind : kResourceKinds) row.push_back(figure(kind));
    return row;
  };
  const auto counts = [&](std::string name, const Resources& used) {
    return row_of(std::move(name), [&](auto kind) { return number(real(used.*kind)); });
  };
  std::vector<Cells> rows = {{"unit", "LUT", "FF", "DSP", "BRAM", "URAM"}};
  for (const auto& [name, copies, each] : it.units)
    rows.push_back(counts(
        with_usual_names(name) + (copies == 1 ? "" : fmt::format(" × {}", copies)), each * copies));
  rows.push_back(counts("<b>in all</b>", it.resources()));
  if (it.reserved != Resources()) rows.push_back(counts("the platform takes", it.reserved));
  rows.push_back(row_of("of the FPGA", [&](auto kind) {
    if (it.available.*kind == 0) return std::string("–");
    const double share = real(it.resources().*kind) / real(it.available.*kind);
    return fmt::format(
        R"({0}<div class="bar"><span style="width:{0};background:{1}"></span></div>)",
        percent(share),
        colour(it.resources().*kind + it.reserved.*kind > it.available.*kind ? 4 : 0));
  }));
  return section("Resources", "For each card. <code>dtrans synth</code> has Yosys count them.",
                 table(rows));
}

}  // namespace

std::string page_of(const Study& study) {
  const Estimate& it = study.estimate;
  return document("estimate", it,
                  headline(it) + timeline(study.trace) + roofline(it) + causes(it) +
                      mechanisms(study) + resources(it));
}

}  // namespace dtrans::page
