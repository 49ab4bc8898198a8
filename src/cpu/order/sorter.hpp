#pragma once

#include <cstdint>
#include <span>

#include "cpu/order/job.hpp"
#include "cpu/order/team.hpp"

namespace axisfold::cpu::order {

/// For the keys of floats that are to be ranked: -0 ties with 0.
template <class Key>
void join_zeros(std::span<Key> keys) {
  for (Key& key : keys) key = key == -1 ? 0 : key;
}

/// A stable radix sort of a slice's terms. It takes the same steps for any order of the data.
class Sorter {
 public:
  /// It stays valid until the next sort.
  struct Sorted {
    std::span<const int64_t> keys;
    const std::uint32_t* elements;  ///< Where each came from.
    int64_t nans;
  };

  Sorter(const Job& job, int64_t capacity, Team team, core::Arena& arena);

  /// Turns the staged elements into keys. For ranks, -0 becomes 0.
  Sorted sort(const Staged& staged, int64_t count);

  /// Between two sorts, 8 bytes for each element are free for other use.
  template <class T>
  [[nodiscard]] T* spare() const {
    return reinterpret_cast<T*>(spare_);
  }

 private:
  /// How a key gives the 32 bits or fewer by which it is sorted first.
  struct Prefix {
    int64_t least;
    int shift;

    std::uint64_t operator()(int64_t key) const {
      return (static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(least)) >> shift;
    }
  };
  /// A run of the keys, and what is known of it.
  struct Chunk {
    int64_t first;
    int64_t end;
    TermCounts counts;
    int64_t least;
    int64_t greatest;
    std::uint64_t differing_bits;
  };

  template <class Key>
  void collect(const Staged& staged, const Chunk& chunk, int64_t to) const;
  /// `chunks` is scratch, with one for each thread of the team. So is `tables`.
  void sort_run(int64_t first, int64_t end, Team team, Chunk* chunks, std::uint32_t* tables) const;
  void sort_few(int64_t first, int64_t end, Prefix prefix) const;
  void sort_by_digits(std::span<const Chunk> chunks, Prefix prefix, int bits, bool is_exact,
                      Team team, std::uint32_t* tables) const;
  void mend(int64_t first, int64_t end, Prefix prefix, std::uint32_t* tables) const;

  const Job& job_;
  const Team team_;
  const int64_t few_;
  const std::byte* source_ = nullptr;  ///< The keys in their first order.
  int64_t* const keys_;
  std::uint32_t* const elements_;
  std::uint64_t* const items_;
  std::uint64_t* const spare_;
  Chunk* const chunks_;
  std::uint32_t* const tables_;
};

}  // namespace axisfold::cpu::order
