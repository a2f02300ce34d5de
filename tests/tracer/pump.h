/* The callbacks that the tracer registered, so that a program can play CUPTI's part. */
#ifndef KS_TEST_PUMP_H
#define KS_TEST_PUMP_H
#include <cupti_activity.h>

extern CUpti_BuffersCallbackRequestFunc pump_request;
extern CUpti_BuffersCallbackCompleteFunc pump_complete;
#endif
