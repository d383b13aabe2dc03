dtrans_library(dtrans_card
  SOURCES card.cpp card_device.cpp
  USES dtrans_support dtrans_runtime dtrans_backend)
