// The kernels of the Atlas inference products (310P).

#define AXISFOLD_ARCH arch20
#define AXISFOLD_SCALAR_CORES

#include "ascend/kernels/gather_stats_entry.hpp"

const axisfold::ascend::Launchers& axisfold::ascend::arch20::launchers() {
  static const Launchers table{launch_gather_stats};
  return table;
}
