"""What any part may use: errors, text, time, limits, masking, locks and files that are replaced whole."""

import time

LOADED_AT = time.time()  # when this process began to read cairn's code, which an upgrade may have replaced since
