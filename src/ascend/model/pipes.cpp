#include "ascend/model/pipes.hpp"

#include <algorithm>

#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr int kUsableEvents = 6;  // 6 and 7 are reserved.

std::string flag_name(Pipe from, Pipe to, int id) {
  return std::string("flag ") + name_of(from) + "_" + name_of(to) + " " + std::to_string(id);
}

}  // namespace

const char* name_of(Pipe pipe) { return std::array{"S", "V", "MTE2", "MTE3"}[slot(pipe)]; }

void Pipes::issue(Pipe pipe) {
  if (pipe == Pipe::S || (pipe == Pipe::V && vector_in_order_)) drain(pipe);
  current_ = pipe;
  ++issued_[slot(pipe)];
}

void Pipes::report_race(Pipe earlier, const std::string& subject) const {
  if (earlier == current_) {
    violate(10, subject,
            std::string("two dependent instructions need a barrier on pipe ") + name_of(earlier));
  }
  violate(8, subject,
          std::string("nothing orders pipe ") + name_of(current_) + " after the access on pipe " +
              name_of(earlier));
}

Signal Pipes::signal(Pipe from) const {
  Clock clock = known_[slot(from)];
  clock[slot(from)] = issued_[slot(from)];
  return {clock, timeline.done(from)};
}

void Pipes::await(Pipe to, const Signal& signal) {
  Clock& known = known_[slot(to)];
  for (std::size_t i = 0; i < known.size(); ++i) known[i] = std::max(known[i], signal.clock[i]);
  timeline.wait(to, signal.time);
}

void Pipes::barrier(Pipe pipe) {
  drain(pipe);
  timeline.barrier(pipe);
}

void Pipes::barrier_all() {
  known_.fill(issued_);
  timeline.barrier_all();
}

bool Pipes::drained(Pipe pipe) const {
  return known_[slot(Pipe::S)][slot(pipe)] == issued_[slot(pipe)];
}

void Pipes::set_flag(Pipe from, Pipe to, int id) {
  if (id < 0 || id >= kUsableEvents) violate(11, flag_name(from, to, id), "ids run from 0 to 5");
  if (!flags_.try_emplace({from, to, id}, signal(from)).second) {
    violate(11, flag_name(from, to, id), "set again before its WaitFlag");
  }
}

void Pipes::wait_flag(Pipe from, Pipe to, int id) {
  const auto flag = flags_.find({from, to, id});
  if (flag == flags_.end()) violate(11, flag_name(from, to, id), "awaited but never set");
  await(to, flag->second);
  flags_.erase(flag);
}

void Pipes::check_exit() const {
  if (flags_.empty()) return;
  violate(11, std::apply(flag_name, flags_.begin()->first), "still pending at exit");
}

}  // namespace axisfold::ascend::model
