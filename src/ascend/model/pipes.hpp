#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "ascend/model/calls.hpp"
#include "ascend/model/timeline.hpp"

namespace axisfold::ascend::model {

/// For each pipe, a number of instructions.
using Clock = std::array<std::uint32_t, 4>;

/// What a flag or a queue carries from one pipe to another.
struct Signal {
  Clock clock{};
  double time = 0;  ///< On the core's timeline.
};

constexpr std::size_t slot(Pipe pipe) { return static_cast<std::size_t>(pipe); }
const char* name_of(Pipe pipe);

/// What each of a core's four pipes knows to be finished. The model runs calls in program order,
/// but only flags, queues and barriers add to this knowledge (M8 to M11).
class Pipes {
 public:
  Pipes(bool vector_in_order, int cores) : timeline(cores), vector_in_order_(vector_in_order) {}

  /// Starts an instruction. The calls below that take no pipe are about this one.
  void issue(Pipe pipe);
  [[nodiscard]] Pipe current() const { return current_; }
  [[nodiscard]] std::uint32_t tick() const { return issued_[slot(current_)]; }
  /// Whether instruction number `when` of `pipe` is sure to be over, or is the current one.
  [[nodiscard]] bool follows(Pipe pipe, std::uint32_t when) const {
    return when <= known_[slot(current_)][slot(pipe)] || (pipe == current_ && when == tick());
  }
  /// Reports that the current instruction may overtake an earlier one on `earlier`.
  [[noreturn]] void report_race(Pipe earlier, const std::string& subject) const;

  /// The two halves of any hand-over.
  [[nodiscard]] Signal signal(Pipe from) const;
  void await(Pipe to, const Signal& signal);
  void barrier(Pipe pipe);
  void barrier_all();
  /// Whether the scalar pipe has waited for all that `pipe` was given.
  [[nodiscard]] bool drained(Pipe pipe) const;

  void set_flag(Pipe from, Pipe to, int id);
  void wait_flag(Pipe from, Pipe to, int id);
  void check_exit() const;

  Timeline timeline;

 private:
  using Flag = std::tuple<Pipe, Pipe, int>;

  void drain(Pipe pipe) { known_[slot(pipe)][slot(pipe)] = issued_[slot(pipe)]; }

  bool vector_in_order_;
  Pipe current_ = Pipe::S;
  Clock issued_{};
  std::array<Clock, 4> known_{};
  std::map<Flag, Signal> flags_;
};

}  // namespace axisfold::ascend::model
