// Keys are sorted by the leading bits of their distance from the least, which tell nearly all of
// them apart. The few runs that those leave out of order are then sorted again, by later bits.

#include "cpu/order/sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/dtype_kinds.hpp"
#include "cpu/order/batches.hpp"

namespace axisfold::cpu::order {
namespace {

constexpr int kPasses = 3;
constexpr int kMaxDigitBits = 11;
constexpr int64_t kTableSize = int64_t{kPasses} << kMaxDigitBits;
/// `sort_few` packs this much of a prefix above a byte of index, to make a positive int32.
constexpr int kFewPrefixBits = 23;
/// The items whose places are found before they are moved.
constexpr int64_t kStaged = 128;

/// Nearly equal, with each cut at a multiple of the longest vector.
template <class Chunk>
void cut_evenly(int64_t first, int64_t end, std::span<Chunk> chunks) {
  const int64_t count = std::ssize(chunks);
  for (int64_t i = 0, from = first; i < count; from = chunks[i++].end) {
    chunks[i].first = from;
    chunks[i].end =
        i + 1 == count ? end : first + ((end - first) * (i + 1) / count & -kMaxVectorBytes);
  }
}

}  // namespace

Sorter::Sorter(const Job& job, int64_t capacity, Team team, core::Arena& arena)
    : job_(job),
      team_(team),
      few_(std::min(kMaxFew, job.tuning.few_terms_per_byte * job.target.vector_bytes)),
      keys_(arena.take_large<int64_t>(capacity)),
      elements_(arena.take_large<std::uint32_t>(capacity)),
      items_(arena.take_large<std::uint64_t>(capacity)),
      spare_(arena.take_large<std::uint64_t>(capacity)),
      chunks_(arena.take<Chunk>(team.size())),
      tables_(arena.take<std::uint32_t>(capacity > few_ ? team.size() * kTableSize : 0)) {}

Sorter::Sorted Sorter::sort(const Staged& staged, int64_t count) {
  source_ = staged.elements;
  const Team team = count < job_.tuning.min_shared_terms ? Team::alone() : team_;
  const std::span chunks(chunks_, team.size());
  const int64_t work = count / team.size() * job_.tuning.pass_work;
  cut_evenly(0, count, chunks);
  team.for_each(team.size(), work, [&](int64_t i, int /*thread*/) {
    Chunk& chunk = chunks[i];
    const bool is_empty = chunk.first == chunk.end;
    chunk.counts = is_empty ? TermCounts()
                            : job_.encode(job_.from(staged, chunk.first), chunk.end - chunk.first);
  });
  const auto total_before = [&](int64_t end) {
    TermCounts total;
    for (const Chunk& chunk : chunks.first(end)) {
      total = {total.numbers + chunk.counts.numbers, total.nans + chunk.counts.nans};
    }
    return total;
  };
  team.for_each(team.size(), work, [&](int64_t i, int /*thread*/) {
    job_.key_bytes == 4 ? collect<std::int32_t>(staged, chunks[i], total_before(i).numbers)
                        : collect<std::int64_t>(staged, chunks[i], total_before(i).numbers);
  });
  const auto [numbers, nans] = total_before(team.size());
  if (numbers > 1) sort_run(0, numbers, numbers <= few_ ? Team::alone() : team, chunks_, tables_);
  return {std::span(keys_, numbers), elements_, nans};
}

template <class Key>
void Sorter::collect(const Staged& staged, const Chunk& chunk, int64_t to) const {
  Key* const source = reinterpret_cast<Key*>(staged.elements);
  const bool are_floats = core::is_float(job_.staged_dtype);
  if (are_floats && job_.finds(Statistic::rank)) {
    join_zeros(std::span(source + chunk.first, source + chunk.end));
  }
  int64_t* const keys = keys_;
  std::uint32_t* const elements = elements_;
  // No float has the greatest key. An integer may, but only a mask can leave it out.
  const std::byte* const mask = are_floats ? nullptr : staged.mask;
  const int64_t end = to + chunk.counts.numbers;
  const auto is_term = [=](int64_t i) {
    return are_floats ? source[i] != std::numeric_limits<Key>::max()
                      : mask == nullptr || mask[i] != std::byte{0};
  };
  // Every element is stored, and the next overwrites one that is no term. So the loop must end on a
  // term, or it would write into the next chunk.
  int64_t last = chunk.end;
  while (to < end && !is_term(last - 1)) --last;
  in_batches(chunk.first, to < end ? last : chunk.first, is_term, [&](int64_t i, bool counts) {
    keys[to] = source[i];
    elements[to] = static_cast<std::uint32_t>(i);
    to += counts ? 1 : 0;
  });
}

void Sorter::sort_run(int64_t first, int64_t end, Team team, Chunk* memory,
                      std::uint32_t* tables) const {
  const int64_t count = end - first;
  const int64_t work = count / team.size() * job_.tuning.pass_work;
  const std::span chunks(memory, team.size());
  const int64_t* const keys = keys_;
  cut_evenly(first, end, chunks);
  team.for_each(team.size(), work, [&](int64_t at, int /*thread*/) {
    Chunk chunk{chunks[at].first, chunks[at].end, {}, keys[first], keys[first], 0};
    for (int64_t i = chunk.first; i < chunk.end; ++i) {
      chunk.least = std::min(chunk.least, keys[i]);
      chunk.greatest = std::max(chunk.greatest, keys[i]);
      chunk.differing_bits |= keys[i] ^ keys[first];
    }
    chunks[at] = chunk;
  });
  Chunk all = chunks[0];
  for (const Chunk& chunk : chunks) {
    all.least = std::min(all.least, chunk.least);
    all.greatest = std::max(all.greatest, chunk.greatest);
    all.differing_bits |= chunk.differing_bits;
  }
  if (all.differing_bits == 0) return;

  Prefix prefix{all.least, std::countr_zero(all.differing_bits)};
  const auto needed = static_cast<int>(std::bit_width(prefix(all.greatest)));
  const auto telling = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) +
                       job_.tuning.spare_prefix_bits;
  const int bits =
      std::min(needed, count <= few_ ? kFewPrefixBits : std::min((telling + 2) / 3 * 3, 32));
  prefix.shift += needed - bits;
  if (count <= few_) {
    sort_few(first, end, prefix);
  } else {
    sort_by_digits(chunks, prefix, bits, bits == needed, team, tables);
  }
  if (bits == needed) return;
  // A run of one prefix belongs to one thread.
  for (std::size_t i = 1; i < chunks.size(); ++i) {
    const int64_t* const cut = std::ranges::lower_bound(keys + first, keys + end,
                                                        prefix(keys[chunks[i].first]), {}, prefix);
    chunks[i].first = chunks[i - 1].end = cut - keys;
  }
  team.for_each(team.size(), work, [&](int64_t i, int thread) {
    mend(chunks[i].first, chunks[i].end, prefix, tables + thread * kTableSize);
  });
}

void Sorter::sort_few(int64_t first, int64_t end, Prefix prefix) const {
  const int64_t count = end - first;
  std::array<std::int32_t, kMaxFew> items;
  items[0] = 0;  // GCC cannot see that there are some.
  std::array<std::uint32_t, kMaxFew> places;
  std::array<int64_t, kMaxFew> keys;
  std::array<std::uint32_t, kMaxFew> elements;
  for (int64_t i = 0; i < count; ++i) {
    keys[i] = keys_[first + i];
    elements[i] = elements_[first + i];
    items[i] = static_cast<std::int32_t>(prefix(keys[i]) << 8 | i);
  }
  job_.target.order->place_few(items.data(), count, places.data());
  scatter(keys_ + first, keys.data(), places.data(), count);
  scatter(elements_ + first, elements.data(), places.data(), count);
}

// An item is a prefix above an element's index. Each chunk has a table for each pass.
void Sorter::sort_by_digits(std::span<const Chunk> chunks, Prefix prefix, int bits, bool is_exact,
                            Team team, std::uint32_t* tables) const {
  const int64_t first = chunks.front().first;
  const int64_t count = chunks.back().end - first;
  const int longest = std::clamp(
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 1, 8, kMaxDigitBits);
  const int passes = (bits + longest - 1) / longest;
  const int digit_bits = (bits + passes - 1) / passes;
  const std::uint64_t digits = std::uint64_t{1} << digit_bits;
  const auto table_of = [=](int64_t chunk, int pass) {
    return tables + chunk * kTableSize + pass * digits;
  };
  const auto for_each_chunk = [&](const auto& step) {
    team.for_each(team.size(), count / team.size() * job_.tuning.pass_work,
                  [&](int64_t i, int /*thread*/) { step(i, chunks[i].first, chunks[i].end); });
  };
  int64_t* const keys = keys_;
  std::uint32_t* const elements = elements_;
  std::uint64_t* from = items_;
  std::uint64_t* to = spare_;
  for_each_chunk([=](int64_t chunk, int64_t begin, int64_t end) {
    std::uint32_t* const counts = table_of(chunk, 0);
    std::fill_n(counts, kPasses * digits, 0);
    const auto item_at = [=](int64_t i) { return prefix(keys[i]) << 32 | elements[i]; };
    in_batches(begin, end, item_at, [=](int64_t i, std::uint64_t item) {
      const std::uint64_t own = (from[i] = item) >> 32;
      ++counts[own & (digits - 1)];
      if (passes > 1) ++counts[digits + (own >> digit_bits & (digits - 1))];
      if (passes > 2) ++counts[2 * digits + (own >> 2 * digit_bits)];
    });
  });
  for (int pass = 0; pass < passes; ++pass, std::swap(from, to)) {
    const auto digit_of = [=, shift = 32 + pass * digit_bits](std::uint64_t item) {
      return item >> shift & (digits - 1);
    };
    // A pass moves items between the chunks, so several must count theirs again.
    if (pass > 0 && chunks.size() > 1) {
      for_each_chunk([=](int64_t chunk, int64_t begin, int64_t end) {
        std::uint32_t* const counts = table_of(chunk, pass);
        std::fill_n(counts, digits, 0);
        in_batches(
            begin, end, [=](int64_t i) { return digit_of(from[i]); },
            [=](int64_t /*i*/, std::uint64_t digit) { ++counts[digit]; });
      });
    }
    auto next = static_cast<std::uint32_t>(first);
    if (chunks.size() == 1) {
      for (std::uint32_t& each : std::span(table_of(0, pass), digits)) {
        next += std::exchange(each, next);
      }
    }
    for (std::uint64_t digit = 0; chunks.size() > 1 && digit < digits; ++digit) {
      for (int i = 0; i < team.size(); ++i) next += std::exchange(table_of(i, pass)[digit], next);
    }
    for_each_chunk([=](int64_t chunk, int64_t begin, int64_t end) {
      std::uint32_t* const places = table_of(chunk, pass);
      for (int64_t i = begin; i < end; i += kStaged) {
        std::array<std::uint32_t, kStaged> found;
        const int64_t count = std::min(kStaged, end - i);
        const std::uint64_t* const items = from + i;
        in_batches(
            0, count, [=](int64_t j) { return digit_of(items[j]); },
            [&](int64_t j, std::uint64_t digit) { found[j] = places[digit]++; });
        scatter(to, items, found.data(), count);
      }
    });
  }
  for_each_chunk([=, this](int64_t /*chunk*/, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) elements[i] = static_cast<std::uint32_t>(from[i]);
    if (is_exact) {
      for (int64_t i = begin; i < end; ++i) {
        keys[i] = static_cast<int64_t>((from[i] >> 32 << prefix.shift) + prefix.least);
      }
      return;
    }
    job_.with_key_type([&](auto key) {
      const auto* const source = reinterpret_cast<const decltype(key)*>(source_);
      for (int64_t i = begin; i < end; ++i) keys[i] = source[elements[i]];
    });
  });
}

void Sorter::mend(int64_t first, int64_t end, Prefix prefix, std::uint32_t* tables) const {
  constexpr int64_t kMostInserted = 12;
  int64_t* const keys = keys_;
  for (int64_t i = first + 1; i < end; ++i) {
    if (keys[i] >= keys[i - 1]) continue;
    const std::uint64_t own = prefix(keys[i]);
    int64_t begin = i - 1;
    int64_t stop = i + 1;
    while (begin > first && prefix(keys[begin - 1]) == own) --begin;
    while (stop < end && prefix(keys[stop]) == own) ++stop;
    if (stop - begin > kMostInserted) {
      Chunk chunk;
      sort_run(begin, stop, Team::alone(), &chunk, tables);
    } else {
      for (; i < stop; ++i) {
        for (int64_t at = i; at > begin && keys[at] < keys[at - 1]; --at) {
          std::swap(keys[at], keys[at - 1]);
          std::swap(elements_[at], elements_[at - 1]);
        }
      }
    }
    i = stop;
  }
}

}  // namespace axisfold::cpu::order
