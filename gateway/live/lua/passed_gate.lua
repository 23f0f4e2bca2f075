require_generation()
return redis.call('HEXISTS', prefix .. 'sending', ARGV[3]) == 1 and 'true' or 'false'
