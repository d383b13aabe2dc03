#include "fpga/synthesis/netlist.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/utf8.h"

namespace dtrans::synthesis {
namespace {

using Words = std::span<const std::string_view>;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) words.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

template <class Map>
void renumber(Cell& cell, const Map& map) {
  for (std::vector<Net>* const nets : {&cell.from, &cell.to, &cell.others})
    std::ranges::transform(*nets, nets->begin(), map);
  cell.held = map(cell.held);
}

}  // namespace

class Netlist::Reader {
 public:
  Reader(Netlist& netlist, const std::filesystem::path& file,
         const std::map<std::string, Netlist, std::less<>>& units)
      : it_(netlist), file_(file), units_(units) {
    add_net("$false");
    nets_ = {{"$false", kConstant}, {"$true", kConstant}, {"$undef", kConstant}};
  }

  void read(std::string_view text) {
    if (!text.ends_with(".end\n")) reject("it is cut short");
    for (const std::string_view line : split(text, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (words.size() < 2) continue;
      const Words rest = Words(words).subspan(1);
      if (words[0] == ".inputs" || words[0] == ".outputs") {
        for (const std::string_view name : rest) it_.ports.emplace(name, net_named(name));
      } else if (words[0] == ".names" && rest.size() == 2) {
        join(net_named(rest[0]), net_named(rest[1]));
      } else if (words[0] == ".subckt") {
        add_box(rest[0], rest.subspan(1));
      }
    }
    for (Cell& cell : it_.cells) renumber(cell, [&](Net net) { return root_of(net); });
    for (auto& [name, net] : it_.ports) net = root_of(net);
  }

 private:
  [[noreturn]] void reject(std::string_view problem) const {
    fail(ErrorKind::bad_input, "cannot read the netlist {}: {}; delete it, and it is made again",
         quote_path(file_), problem);
  }

  Net add_net(std::string name) {
    it_.names.push_back(std::move(name));
    return parents_.emplace_back(static_cast<Net>(parents_.size()));
  }

  Net net_named(std::string_view name) {
    const auto [entry, is_new] = nets_.try_emplace(name);
    if (is_new) entry->second = add_net(std::string(name));
    return entry->second;
  }

  Net root_of(Net net) {
    while (parents_[net] != net) net = parents_[net] = parents_[parents_[net]];
    return net;
  }

  void join(Net one, Net other) {
    const auto [first, later] = std::minmax({root_of(one), root_of(other)});
    parents_[later] = first;
    if (it_.names[first].starts_with('$')) it_.names[first] = it_.names[later];
  }

  std::pair<std::string_view, Net> connection(std::string_view word) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos) reject("a pin has no net");
    return {word.substr(0, equals), net_named(word.substr(equals + 1))};
  }

  void add_box(std::string_view type, Words connections) {
    if (const auto unit = units_.find(type); unit != units_.end()) {
      add_unit(unit->first, unit->second, connections);
      return;
    }
    Cell cell;
    cell.kind = find_cell_kind(type);
    if (cell.kind == nullptr)
      fail(ErrorKind::unsupported, "Yosys made a cell that dtrans cannot count, {}", quote(type));
    for (const std::string_view word : connections) {
      const auto [pin, net] = connection(word);
      if (net == kConstant) continue;
      (cell.kind->passes_to(pin)     ? cell.to
       : cell.kind->passes_from(pin) ? cell.from
                                     : cell.others)
          .push_back(net);
      if (cell.kind->role == CellKind::Role::flip_flop && pin == "Q") cell.held = net;
    }
    it_.cells.push_back(std::move(cell));
  }

  void add_unit(const std::string& name, const Netlist& unit, Words connections) {
    const auto first = static_cast<Net>(it_.names.size());
    const auto copy_of = [first](Net net) { return net == kConstant ? net : first + net; };
    for (const std::string& net : unit.names)
      add_net(net.starts_with('$') ? "$" + name : fmt::format("{}.{}", name, net));
    for (const Cell& cell : unit.cells) renumber(it_.cells.emplace_back(cell), copy_of);
    for (const std::string_view word : connections) {
      const auto [pin, net] = connection(word);
      const auto port = unit.ports.find(pin);
      if (port == unit.ports.end()) reject(fmt::format("{} has no port {}", name, pin));
      join(net, copy_of(port->second));
    }
  }

  Netlist& it_;
  const std::filesystem::path& file_;
  const std::map<std::string, Netlist, std::less<>>& units_;
  std::unordered_map<std::string_view, Net> nets_;
  std::vector<Net> parents_;  // Nets that are joined form a tree.
};

Netlist::Netlist(const std::filesystem::path& blif,
                 const std::map<std::string, Netlist, std::less<>>& units) {
  const File file(blif);
  Reader(*this, blif, units).read(file.read_string_at(0, file.size()));
}

}  // namespace dtrans::synthesis
