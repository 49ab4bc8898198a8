#pragma once

#include <algorithm>

namespace axisfold::cpu {

/// Guesses from this thread's last tiles whether its next one holds NaN. Those tiles may be of an
/// earlier call, so the guess may only choose between ways that give the same bits.
class NanForecast {
 public:
  static bool is_clear() { return tiles_to_wait_ == 0; }
  static void record(bool had_nan) {
    tiles_to_wait_ = had_nan ? kCleanTilesToClear : std::max(tiles_to_wait_ - 1, 0);
  }

 private:
  /// A wrong guess wastes a pass. If one clean tile were enough, every guess would be wrong where
  /// tiles with and without NaN alternate.
  static constexpr int kCleanTilesToClear = 2;
  static inline thread_local int tiles_to_wait_ = 0;
};

}  // namespace axisfold::cpu
