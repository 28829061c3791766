#include "dsp/pixel.h"

#include <pthread.h>

/* ORC's own lazy compilation checks its flag without a barrier. */
void pixel_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, pixel_compile);
}
