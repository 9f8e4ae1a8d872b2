// Host functions that endanger the checker's own process. The variable HAZARD chooses, so that one build serves all.
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "hccl_sched/host.h"

static void Note(const char* name, long process) {
    FILE* file = std::fopen(name, "w");
    std::fprintf(file, "%ld\n", process);
    std::fclose(file);
}

HCCL_SCHED_HOST(rank) {
    const std::string hazard = std::getenv("HAZARD");
    if (hazard == "double free") {
        void* block = std::malloc(100000);
        std::free(block);
        std::free(block);
    } else if (hazard == "spin") {
        pthread_spinlock_t lock;
        pthread_spin_init(&lock, 0);
        pthread_spin_lock(&lock);
        pthread_spin_lock(&lock);
    } else if (hazard == "signal") {
        kill(getpid(), SIGTERM);
    } else if (hazard == "exit") {
        syscall(SYS_exit_group, 0);
    } else if (hazard == "crash at exit") {
        on_exit(reinterpret_cast<void (*)(int, void*)>(reinterpret_cast<void*>(abort)), nullptr);
    } else if (hazard == "allocation") {
        for (int piece = 0; piece < 256; piece++) {
            mmap(nullptr, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        }
        pause();
    } else if (hazard == "offspring") {
        const pid_t offspring = fork();
        if (offspring != 0) Note("check.pid", getpid()), Note("offspring.pid", offspring);
        pause();
    }
    rank.Barrier();
}
