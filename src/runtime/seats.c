#include "runtime/seats.h"

#include <stdatomic.h>

#include "base/clock.h"

static const double ASK_EVERY_S = 1;

struct waiter {
    struct waiter *next;
    bool alone;
    int seat;
    pthread_cond_t seated;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct waiter *queue;
static unsigned taken;   /* a bit for each seat */
static bool is_reserved; /* for one that is alone */
static atomic_bool is_narrow;
static int open_seats = SEATS;

static int try_seat(bool alone)
{
    int seat = __builtin_ctz(~taken);

    if (taken && (alone || is_reserved || is_narrow || seat >= open_seats))
        return NO_SEAT;
    taken |= 1U << seat;
    is_reserved = alone;
    return seat;
}

static void seat_waiters(void)
{
    for (; queue && (queue->seat = try_seat(queue->alone)) != NO_SEAT; queue = queue->next)
        pthread_cond_signal(&queue->seated);
}

static struct waiter **link_to(const struct waiter *waiter)
{
    struct waiter **link = &queue;

    while (*link != waiter)
        link = &(*link)->next;
    return link;
}

int seats_take(bool alone, bool (*gives_up)(void))
{
    struct waiter self = {.alone = alone, .seat = NO_SEAT, .seated = PTHREAD_COND_INITIALIZER};

    pthread_mutex_lock(&lock);
    *link_to(NULL) = &self;
    seat_waiters();
    while (self.seat == NO_SEAT && !(gives_up && gives_up()))
        clock_wait(&self.seated, &lock, clock_seconds() + ASK_EVERY_S);
    if (self.seat == NO_SEAT) {
        *link_to(&self) = self.next;
        seat_waiters();
    }
    pthread_mutex_unlock(&lock);
    return self.seat;
}

bool seats_try_alone(void)
{
    pthread_mutex_lock(&lock);

    bool is_seated = try_seat(true) != NO_SEAT;
    pthread_mutex_unlock(&lock);
    return is_seated;
}

void seats_give(int seat)
{
    pthread_mutex_lock(&lock);
    taken &= ~(1U << seat);
    seat_waiters();
    pthread_mutex_unlock(&lock);
}

void seats_narrow(bool is_set)
{
    is_narrow = is_set;
}

void seats_limit(int count)
{
    pthread_mutex_lock(&lock);
    open_seats = count;
    pthread_mutex_unlock(&lock);
}
