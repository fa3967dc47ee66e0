/* Handles that hide their pointers, for `bindgen init`. Nothing defines these functions. */
typedef enum { AudSuccess, AudInvalidArgument } AudStatus;
typedef struct AudEngine_T* AudEngine;
typedef const struct AudName_* AudNameRef;
typedef struct AudEvent_* AudEventRef;

AudStatus AudCreateEngine(AudEngine* engine);
void AudDestroyEngine(AudEngine engine);

typedef struct AudBus_* AudBus;
AudStatus AudBusCreate(AudEngine engine, AudBus* bus);
AudStatus AudBusSilent(int channels, AudBus* bus);
AudStatus AudBusMaster(AudEngine engine, AudBus* bus);
AudStatus AudBusDefault(AudBus* bus);
void AudBusDestroy(AudBus bus);

AudNameRef AudNameCreate(const char* text);
AudNameRef AudBusCopyName(AudBus bus);
AudNameRef AudBusGetName(AudBus bus);
void AudNameRelease(AudNameRef name);

typedef struct {
  char* device;
} AudInfo;
AudStatus AudEngineGetInfo(AudEngine engine, AudInfo* info);
void AudInfoDispose(AudInfo* info);

/* The getter may give a shallow copy of what was parsed. */
typedef struct {
  char* path;
} AudConfig;
AudStatus AudConfigParse(AudConfig* config, const char* text);
AudStatus AudEngineGetConfig(AudEngine engine, AudConfig* config);
void AudConfigDispose(AudConfig* config);

AudEventRef AudEventCreate(void);
void AudEventDestroy(AudEventRef event);
AudEventRef AudBusBegin(AudBus bus);
AudEventRef AudBusEnd(AudBus bus);
/** Sends the event and destroys it. */
void AudBusSend(AudBus bus, AudEventRef event);
/** The bus frees @p event once it is delivered. */
void AudBusPost(AudBus bus, AudEventRef event);
/** The event will be henceforth owned (and deleted) by the bus. */
void AudBusHand(AudBus bus, AudEventRef event);
/** Plays the event. The caller frees it later. */
void AudBusPlay(AudBus bus, AudEventRef event);
/** Stops the previous event and frees it. */
void AudBusInterrupt(AudBus bus, AudEventRef event);
void AudBusPlayAndFree(AudBus bus, AudEventRef event);

AudBus AudEngineFirstOpenBus(AudEngine engine);
AudBus AudEngineMakeCurrent(AudEngine engine, int id);
AudBus AudBusFromId(int id);
AudEventRef AudEventLoadCached(const char* path);
AudEventRef AudEventInit(void* storage, unsigned size);
