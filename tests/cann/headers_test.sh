#!/bin/bash
# Each header compiles alone, as C and as C++, and the library exports just what they declare.
set -euo pipefail
library=$1
include=$2

mapfile -t headers < <(find "$include" -name '*.h')
for compiler in 'cc -x c -std=c99' 'c++ -x c++ -std=c++11'; do
  for header in "${headers[@]}"; do
    $compiler -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I "$include" -include "$header" - \
      <<<'int main(void) { return 0; }'
  done
done

declared=$(printf '#include "%s"\n' "${headers[@]}" | cc -x c -E -P -I "$include" - |
  grep -oP '\b(acl|Acl|axisfold)\w+(?=\()' | sort -u)
# One more symbol is for the card library, when that is built over the model.
exported=$(nm --dynamic --defined-only --format=just-symbols "$library" | grep -v run_on_model | sort)
diff <(echo "$declared") <(echo "$exported")
echo "${#headers[@]} headers, $(wc -l <<<"$exported") symbols"

# So does the card library, and none of its names is CANN's.
for compiler in 'cc -x c -std=c99' 'c++ -x c++ -std=c++11'; do
  $compiler -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I "$include" \
    -include "$include/../card.h" - <<<'int main(void) { return 0; }'
done
diff <(cc -x c -E -P -I "$include" "$include/../card.h" |
  grep -oP '\baxisfoldCard\w+(?=\()' | sort -u) \
  <(nm --dynamic --defined-only --format=just-symbols "$3" | sort)
