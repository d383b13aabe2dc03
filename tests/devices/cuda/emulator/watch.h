// Watches a kernel's loads and stores, for hazards and for what they would cost.
#pragma once

#include <cstddef>

namespace dtrans::emulator {

// Called by a kernel's threads.
void watch_shared(const void* array, const void* address, std::size_t bytes, bool is_write);
void watch_global(const void* address, bool is_streamed);
void watch_prefetch(const void* start, int bytes);

// Called by the scheduler.
void begin_block();
void pass_block_barrier();
void pass_warp_barrier(unsigned warp);
/// Counts the accesses of the warp that has just run. Each lane's nth access to an array counts as
/// one instruction.
void count_transactions();

}  // namespace dtrans::emulator
