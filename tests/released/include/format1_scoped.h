#define FROM_SCOPE 6
