/* A bound function passes as its own address, so the library can recognise it. */
#pragma once
typedef int (*easing)(int t);
static inline int ease_linear(int t) { return t; }
static inline int ease_square(int t) { return t * t; }
static inline int animate(easing ease, int t) { return ease(t); }
static inline int is_linear(easing ease) { return ease == ease_linear; }
static inline easing default_easing(void) { return ease_linear; }
