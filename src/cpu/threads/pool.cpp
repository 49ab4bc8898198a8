#include "cpu/threads/pool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <new>

#include "core/system/system.hpp"
#include "cpu/schedule/tuning.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kSpinTime{Tuning::spin_microseconds};
constexpr std::chrono::microseconds kMaxSpinTime{Tuning::max_spin_microseconds};
/// After a thread could not be started, calls do not try again for this long.
constexpr std::chrono::seconds kRetryDelay{1};
/// A task needs under 16 KiB. The rest is for the thread-local data of other libraries, which the
/// system puts in the same place.
constexpr std::size_t kWorkerStackBytes = std::size_t{1} << 20;

/// Returns whether `is_ready()` came true soon, for a thread that has worked since `work_began`.
template <class IsReady>
bool spin_until(const IsReady& is_ready, Clock::time_point work_began) {
  if (is_ready()) return true;
  const Clock::time_point now = Clock::now();
  const Clock::time_point end =
      now + std::clamp<Clock::duration>((now - work_began) / Tuning::work_per_spin, kSpinTime,
                                        kMaxSpinTime);
  do {
    for (int i = 0; i < 8; ++i) {
      if (is_ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#else
      asm volatile("yield");
#endif
    }
  } while (Clock::now() < end);
  return false;
}

/// Where threads sleep until a condition on some atomics holds.
class Bed {
 public:
  template <class IsReady>
  void sleep_until(const IsReady& is_ready) {
    std::unique_lock lock(mutex_);
    // Count this thread before it tests the condition. Then either the test sees a change, or the
    // thread that made the change sees a sleeper to wake.
    ++sleepers_;
    changed_.wait(lock, is_ready);
    --sleepers_;
  }

  [[nodiscard]] bool is_occupied() const { return sleepers_ > 0; }

  /// Call after the change.
  void wake() {
    if (!is_occupied()) return;
    // A sleeper holds the lock from its test until it sleeps. Taking the lock here ensures that it
    // cannot miss the notification.
    mutex_.lock();
    mutex_.unlock();
    changed_.notify_all();
  }

 private:
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// A job lives on its caller's stack, and may end as soon as every worker has counted itself as
/// finished. A worker must not touch it after that.
struct Job {
  const SharedWork& work;
  std::atomic<int> joined{0};
  std::atomic<int> finished{0};
};

class Pool;

struct alignas(128) PoolWorker {
  explicit PoolWorker(Pool& owner) : pool(owner) {}

  /// A pointer that is no job, which `offer` holds while the worker is running one.
  [[nodiscard]] Job* busy() { return reinterpret_cast<Job*>(this); }

  Pool& pool;
  std::atomic<Job*> offer{nullptr};
  std::atomic<bool> is_being_woken{false};
  Bed bed;
  core::ThreadStart start{};
};

/// It is never destroyed, and its workers never end, so a call is safe while the process exits.
class Pool {
 public:
  void share(const SharedWork& work) {
    const int callers = ++callers_;
    const Clock::time_point now = Clock::now();
    // Waking a worker takes too long for one short call. It pays in a loop of them, because the
    // worker then stays awake for the calls that follow.
    const bool wakes =
        work.is_worth_waking_for || now - last_end_.load(std::memory_order_relaxed) < kSpinTime;
    const int allowed = work.budget - callers;
    if (wakes) grow_to(std::min(allowed, callers * (work.threads - 1)), now);

    Job job{work};
    const int candidates = std::min(allowed, size_.load());
    int offered = 0;
    int reached = 0;
    for (; reached < candidates && offered < work.threads - 1; ++reached) {
      PoolWorker& worker = *workers_[reached];
      Job* idle = nullptr;
      if ((wakes || !worker.bed.is_occupied()) &&
          worker.offer.compare_exchange_strong(idle, &job)) {
        ++offered;
      }
    }
    if (offered > 0) wake_some();

    work.run(work.data, 0);

    // Offers that no worker has taken are withdrawn, so only running workers are waited for.
    for (int i = 0; i < reached; ++i) {
      Job* ours = &job;
      if (workers_[i]->offer.compare_exchange_strong(ours, nullptr)) --offered;
    }
    const auto all_have_finished = [&] { return job.finished == offered; };
    if (!spin_until(all_have_finished, now)) callers_bed_.sleep_until(all_have_finished);
    last_end_.store(Clock::now(), std::memory_order_relaxed);
    --callers_;
  }

 private:
  /// Waking is a system call, so each thread wakes at most two, and those wake the rest.
  void wake_some() {
    for (int i = 0, woken = 0, size = size_; i < size && woken < 2; ++i) {
      PoolWorker& worker = *workers_[i];
      if (!worker.bed.is_occupied() || worker.offer == nullptr ||
          worker.is_being_woken.exchange(true)) {
        continue;
      }
      worker.bed.wake();
      ++woken;
    }
  }

  [[noreturn]] void serve(PoolWorker& self) {
    const auto has_offer = [&] { return self.offer != nullptr; };
    Clock::time_point work_began = Clock::now();
    for (;;) {
      if (!spin_until(has_offer, work_began)) {
        // An offer may be taken back before this thread is awake. It then spins for the next one.
        self.bed.sleep_until([&] { return self.is_being_woken.exchange(false) || has_offer(); });
        wake_some();
      }
      work_began = Clock::now();
      Job* job = self.offer;
      if (job == nullptr || !self.offer.compare_exchange_strong(job, self.busy())) continue;
      job->work.run(job->work.data, ++job->joined);
      self.offer = nullptr;
      ++job->finished;
      callers_bed_.wake();
    }
  }

  void grow_to(int count, Clock::time_point now) {
    if (size_ >= count) return;
    // If another caller is already starting workers, this one does not wait for it.
    const std::unique_lock lock(growth_, std::try_to_lock);
    while (lock && size_ < count && now >= next_try_) {
      if (!start_worker()) next_try_ = now + kRetryDelay;
    }
  }

  bool start_worker() {
    std::unique_ptr<PoolWorker> worker(new (std::nothrow) PoolWorker(*this));
    if (!worker) return false;
    const auto entry = [](void* argument) {
      auto& self = *static_cast<PoolWorker*>(argument);
      self.pool.serve(self);
    };
    worker->start = {.run = entry, .data = worker.get(), .stack_bytes = kWorkerStackBytes};
    if (!core::start_thread(worker->start)) return false;
    workers_[size_] = worker.release();
    ++size_;
    return true;
  }

  std::atomic<int> callers_{0};
  std::atomic<Clock::time_point> last_end_{};
  alignas(128) std::atomic<int> size_{0};
  Bed callers_bed_;
  std::mutex growth_;
  Clock::time_point next_try_{};
  std::array<PoolWorker*, kMaxThreads> workers_{};
};

std::atomic<Pool*> the_pool{nullptr};

}  // namespace

void share_with_workers(const SharedWork& work) {
  Pool* pool = the_pool;
  if (pool == nullptr) {
    std::unique_ptr<Pool> fresh(new (std::nothrow) Pool);
    if (!fresh) return work.run(work.data, 0);
    if (the_pool.compare_exchange_strong(pool, fresh.get())) pool = fresh.release();
  }
  pool->share(work);
}

// The old pool's locks may be held by threads that no longer exist, so it is left as it is.
void abandon_workers() { the_pool = nullptr; }

}  // namespace axisfold::cpu
