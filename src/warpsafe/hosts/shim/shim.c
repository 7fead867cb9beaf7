// The start of every shim. It knows no API: `forward` sends a call to `warpsafe run`, which then gives orders until it
// has the result. `peer.py` is the other end. The name of the API precedes this text, and its functions follow it.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { RETURN, READ, READ_TEXT, WRITE, MAP, RETIRE, CALL, PRINT, GUARD };
enum { FRAMES = 48, NAME_BYTES = 96, PAGE = 4096, MOST_GUARDS = 64, PYTHON_BYTES = 4096 };

extern char __start_warpsafe_managed[] __attribute__((weak)), __stop_warpsafe_managed[] __attribute__((weak));

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int command = -1;
static pid_t owner;  // of the connection; a forked child makes its own

// The pages that are protected until the next call; see `guards.py`.
static struct { void *start; size_t size; } guards[MOST_GUARDS];
static int guard_count, is_catching;
static struct sigaction earlier_action;

typedef uint64_t Word;
typedef Word Function(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

static uint64_t forward(const char *name, const void *arguments, size_t size);

static void give_up(void) {
    if (errno == EFAULT) raise(SIGSEGV);  // the program passed a bad address, as it would have to the real runtime
    fflush(NULL);
    _exit(2);
}

static void put(const void *data, size_t size) {
    for (ssize_t done; size; data = (const char *)data + done, size -= done) {
        while ((done = send(command, data, size, MSG_NOSIGNAL)) < 0 && errno == EINTR) {}
        if (done < 0) give_up();
    }
}

static void get(void *data, size_t size) {
    for (ssize_t done; size; data = (char *)data + done, size -= done) {
        errno = 0;
        while ((done = recv(command, data, size, 0)) < 0 && errno == EINTR) {}
        if (done <= 0) give_up();
    }
}

// Messages are framed as Python's `multiprocessing.connection` frames them.
static void put_message(const void *data, size_t size) {
    uint32_t length = htonl(size);
    struct iovec parts[] = {{&length, sizeof length}, {(void *)data, size}};
    const ssize_t sent = sendmsg(command, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    // That mostly sends all, and so wakes the other end only once. `put` sends the rest, or meets the error again.
    const size_t done = sent < 0 ? 0 : sent, of_length = done < sizeof length ? done : sizeof length;
    put((const char *)&length + of_length, sizeof length - of_length);
    put((const char *)data + (done - of_length), size - (done - of_length));
}

static void get_message(void *data) {
    uint32_t length;
    get(&length, sizeof length);
    get(data, ntohl(length));
}

static void connect_to_command(void) {
    struct sockaddr_un address = {AF_UNIX};
    const char *path = getenv("WARPSAFE_RUN_ADDRESS");
    strncpy(address.sun_path, path ? path : "", sizeof address.sun_path - 1);
    if (command >= 0) close(command);
    command = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!path || connect(command, (struct sockaddr *)&address, sizeof address)) {
        fputs("this program has warpsafe's library for " API ", but `warpsafe run` is not there to answer it\n", stderr);
        give_up();
    }
    char greeting[192];
    owner = getpid();
    put_message(greeting, sprintf(greeting, "{\"api\": \"" API "\", \"process\": %d, \"managed\": [%zu, %zu]}", owner,
                                  (size_t)__start_warpsafe_managed, (size_t)__stop_warpsafe_managed));
}

static void on_fault(int number, siginfo_t *fault, void *context) {
    if (fault->si_code == SEGV_ACCERR && forward("__warpsafeAccess", &fault->si_addr, sizeof fault->si_addr) == 1) return;
    sigaction(SIGSEGV, &earlier_action, NULL);  // it is the program's own, and comes again
    is_catching = 0;
    if (fault->si_code <= 0) raise(SIGSEGV);
}

static void guard(void *start, size_t size, int allows_reads) {
    if (!is_catching) sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &earlier_action);
    is_catching = 1;
    guards[guard_count].start = start, guards[guard_count++].size = size;
    mprotect(start, size, allows_reads ? PROT_READ : PROT_NONE);
}

static void drop_guards(void) {
    for (; guard_count; guard_count--) mprotect(guards[guard_count - 1].start, guards[guard_count - 1].size, PROT_READ | PROT_WRITE);
}

static uint64_t obey(void) {
    for (;;) {
        struct { uint64_t kind, address, size, extra[14]; } order;
        get_message(&order);
        void *place = (void *)order.address;
        switch (order.kind) {
        case RETURN:
            return order.address;
        case READ:
            put_message(place, order.size);
            break;
        case READ_TEXT:
            put_message(place, strlen(place));
            break;
        case WRITE:
            get_message(place);
            break;
        case MAP:  // with a page to spare, so that no two allocations touch
            place = mmap(NULL, order.size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (place == MAP_FAILED) place = NULL;
            put_message(&place, sizeof place);
            break;
        case RETIRE:  // the addresses stay taken, so that a stale pointer is known as one
            mmap(place, order.size + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
            break;
        case CALL: {
            const uint64_t *x = order.extra;
            const uint64_t result = ((Function *)place)(order.size, x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8],
                                                        x[9], x[10], x[11], x[12], x[13]);
            put_message(&result, sizeof result);
            break;
        }
        case GUARD:
            guard(place, order.size, order.extra[0]);
            break;
        case PRINT:
            fwrite(place, 1, order.size, stdout);
            fflush(stdout);
        }
    }
}

// Of Python's stable interface, which is there if the program is Python. The first needs 3.9.
#define WEAK __attribute__((weak))
WEAK void *PyFrame_GetBack(void *), *PyFrame_GetCode(void *), *PyEval_GetFrame(void), *PyGILState_GetThisThreadState(void);
WEAK void *PyObject_GetAttrString(void *, const char *), *PyUnicode_EncodeFSDefault(void *);
WEAK int Py_IsInitialized(void), PyGILState_Ensure(void), PyFrame_GetLineNumber(void *);
WEAK void PyGILState_Release(int), Py_IncRef(void *), Py_DecRef(void *);
WEAK void PyErr_Fetch(void **, void **, void **), PyErr_Restore(void *, void *, void *);
WEAK char *PyBytes_AsString(void *);

static __thread int spares_python;  // a shim sets it where taking Python's lock is not safe

// It takes Python's lock, so it must come before ours, which a thread that holds Python's may be waiting for.
static size_t note_python_frames(char *text) {
    if (spares_python || !PyFrame_GetBack || !Py_IsInitialized() || !PyGILState_GetThisThreadState()) return 0;
    const int state = PyGILState_Ensure();
    void *error[3], *frame;
    size_t used = 0;
    PyErr_Fetch(error, error + 1, error + 2);
    Py_IncRef(frame = PyEval_GetFrame());
    while (frame) {
        void *code = PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_filename");
        void *file = PyUnicode_EncodeFSDefault(name), *caller = PyFrame_GetBack(frame);
        if (file && used + strlen(PyBytes_AsString(file)) + 16 < PYTHON_BYTES)
            used += sprintf(text + used, "%s%c%d", PyBytes_AsString(file), 0, PyFrame_GetLineNumber(frame)) + 1;
        Py_DecRef(file), Py_DecRef(name), Py_DecRef(code), Py_DecRef(frame);
        frame = caller;
    }
    PyErr_Restore(error[0], error[1], error[2]);
    PyGILState_Release(state);
    return used;
}

static uint64_t forward(const char *name, const void *arguments, size_t size) {
    struct { char name[NAME_BYTES]; Word thread; void *frames[FRAMES]; char arguments[128], python[PYTHON_BYTES]; } call = {0};
    const int callers_errno = errno;
    strncpy(call.name, name, NAME_BYTES - 1);
    call.thread = (uint64_t)pthread_self();
    backtrace(call.frames, FRAMES);
    memcpy(call.arguments, arguments, size);
    const size_t length = sizeof call - PYTHON_BYTES + note_python_frames(call.python);
    pthread_mutex_lock(&lock);
    drop_guards();
    if (owner != getpid()) connect_to_command();
    put_message(&call, length);
    const uint64_t result = obey();
    pthread_mutex_unlock(&lock);
    errno = callers_errno;
    return result;
}
