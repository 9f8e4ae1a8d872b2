// Lists the scenarios, or runs the one that is named.
#include "harness.h"

int main(int argc, char **argv) {
    if (argc > 1) {
        scenarios.at(argv[1])();
        return 0;
    }
    for (const auto &scenario : scenarios) puts(scenario.first.c_str());
}
