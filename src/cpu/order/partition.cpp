#include "cpu/order/partition.hpp"

#include <algorithm>
#include <utility>

#include "cpu/order/batches.hpp"
#include "cpu/order/team.hpp"

namespace axisfold::cpu::order {

// A counting sort, in which each chunk of the terms has its own counts.
Partition::Partition(const Job& job, core::Arena& arena) {
  const int64_t groups = job.slices_per_line();
  const int64_t terms = job.term_count;
  auto* const bounds = arena.take_large<int64_t>(groups + 1);
  starts = std::span(bounds, groups + 1);
  if (!job.codes || terms == 0) {
    std::fill_n(bounds, groups, 0);
    bounds[groups] = longest = terms;
    return;
  }
  const Tuning& tuning = job.tuning;
  const Boxes pieces(job.reduced, tuning.piece_terms);
  const int threads = useful_threads(pieces.count(), pieces.largest() * tuning.pass_work);
  const Team team =
      Team::of(static_cast<int>(std::clamp<int64_t>(terms / (groups + 1), 1, threads)));
  const int64_t chunks = team.size();
  const int64_t pitch = groups + kCacheLineBytes;
  auto* const found = arena.take_large<std::uint32_t>(terms);
  auto* const tables = arena.take_large<std::uint32_t>(chunks * pitch);
  auto* const buffers = arena.take<int64_t>(2 * chunks * pieces.largest());
  const auto first_piece = [&](int64_t chunk) { return pieces.count() * chunk / chunks; };
  const int64_t work = terms / chunks * tuning.pass_work;

  team.for_each(chunks, work, [&](int64_t chunk, int /*thread*/) {
    std::uint32_t* const counts = tables + chunk * pitch;
    int64_t* const codes = buffers + 2 * chunk * pieces.largest();
    std::fill_n(counts, groups + 1, 0);
    for (int64_t index = first_piece(chunk); index < first_piece(chunk + 1); ++index) {
      const Boxes::Box piece = pieces[index];
      job.read(job.codes, Region().add(pieces, piece, 1), DType::int64,
               reinterpret_cast<std::byte*>(codes),
               reinterpret_cast<std::byte*>(codes + piece.size));
      const auto group_at = [=](int64_t i) { return codes[i] < 0 ? groups : codes[i]; };
      in_batches(0, piece.size, group_at, [=](int64_t i, int64_t group) {
        found[piece.first + i] = static_cast<std::uint32_t>(group);
        ++counts[group];
      });
    }
  });
  std::uint32_t next = 0;
  for (int64_t group = 0; group <= groups; ++group) {
    bounds[group] = next;
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      next += std::exchange(tables[chunk * pitch + group], next);
    }
    if (group < groups) longest = std::max(longest, next - bounds[group]);
  }
  if (std::is_sorted(found, found + terms)) return;
  team.for_each(chunks, work, [&](int64_t chunk, int /*thread*/) {
    std::uint32_t* const nexts = tables + chunk * pitch;
    const int64_t end = chunk + 1 == chunks ? terms : pieces[first_piece(chunk + 1)].first;
    in_batches(
        pieces[first_piece(chunk)].first, end, [=](int64_t i) { return found[i]; },
        [=](int64_t i, std::uint32_t group) { found[i] = nexts[group]++; });
  });
  places = found;
}

}  // namespace axisfold::cpu::order
