#define FROM_PARENT 5
