#include "fpga/timing/tasks.h"

#include <algorithm>

#include "fpga/timing/pipeline.h"

namespace dtrans::timing {
namespace {

std::uint32_t lowest_bits(std::size_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

void add_tiles(const backend::Hardware& hardware, const Pass& pass, std::size_t index,
               std::vector<Task>& tasks) {
  const isa::Instruction& it = pass.instructions[index];
  const auto [position, cache_lines] = pass.rows[it.first_row];
  const std::size_t team = std::size_t{1} << it.team;
  const std::size_t teams = hardware.lanes / team;
  const std::size_t blocks = position / kBlock + 1;
  const std::size_t cut_lines = 2 + (position % kBlock + it.rows - 1) * parts_of(it) / 2;

  for (std::size_t head = 0; head < it.heads; head += teams) {
    for (std::size_t block = 0; block < blocks; block += team) {
      Task tile{.instruction = index,
                .line = it.address + cache_lines + head / teams * it.head_stride +
                        block / team * tile_lines(it),
                .lines = block + 1 == blocks ? cut_lines : tile_lines(it),
                .heads = std::min(teams, it.heads - head),
                .members = std::min(team, blocks - block),
                .is_last_round = block + team >= blocks};
      tile.is_last = tile.is_last_round && head + teams >= it.heads;
      for (std::size_t each = 0; each < tile.heads; ++each)
        tile.lanes |= lowest_bits(tile.members) << (each * team);
      tasks.push_back(tile);
    }
  }
}

}  // namespace

std::vector<Task> tasks_of(const backend::Hardware& hardware, const Pass& pass) {
  std::vector<Task> tasks;
  for (std::size_t index = 0; index < pass.instructions.size(); ++index) {
    const isa::Instruction& it = pass.instructions[index];
    if (it.opcode == isa::Opcode::attend) {
      add_tiles(hardware, pass, index, tasks);
    } else {
      const std::size_t lines = it.bytes / kLineBytes;
      const std::size_t table =
          it.lookup == isa::Lookup::position ? pass.rows[it.first_row].position : 0;
      tasks.push_back({index, lowest_bits(it.lookup == isa::Lookup::dense ? 1 : hardware.lanes),
                       it.address + table * lines, lines});
    }
  }
  return tasks;
}

std::size_t groups_of(const backend::Hardware& hardware, const isa::Instruction& it) {
  const std::size_t tokens = hardware.token_rows / 2;
  return (it.first_row + it.rows - 1) / tokens - it.first_row / tokens + 1;
}

std::size_t positions_of(const Pass& pass, const Task& tile, std::size_t row) {
  if (!tile.is_last_round || tile.members > 1) return kBlock;
  return pass.rows[pass.instructions[tile.instruction].first_row].position % kBlock + row + 1;
}

}  // namespace dtrans::timing
