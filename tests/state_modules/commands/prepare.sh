printf '#!/bin/sh\necho "$# $1 {{ word }}"\n' > files/script.sh
