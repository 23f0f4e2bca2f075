-- Withdraws a generation that was found damaged, so that it is rebuilt.
require_generation()
redis.call('DEL', marker)
return 'true'
