"""Lines with made-up secrets, of which every part holds MARK, and lines that only look as if they had one."""

MARK = "zqx"
LINES = r"""
github_token = 'zqxabc'
HF_TOKEN   = zqxabc
password: zqxabc
  password: zqxone zqxtwo
login failed with password: zqxabc
db_password = zqxabc
"password": "zqxone \" zqxtwo",
{\"api_key\": \"zqxabc\"}
LICENSE_KEY=zqxabc
SSH_PRIVATE_KEY=zqxabc
SSH_PRIVATE_KEY="-----BEGIN OPENSSH PRIVATE KEY----- zqxb3BlbnNzaC1rZXktdjEAAAAA zqxBG5vbmU
STRIPE_KEY=zqxabc make
SECRET_KEY_BASE=zqxabc
DB_PASS=zqx&zqx
MYSQL_PWD=zqxabc
PGPASSWORD=zqx'zqx psql
export GITHUB_PAT="zqxone zqxtwo"
declare -x NPM_TOKEN="zqxabc"
API_TOKEN := zqxabc
aws_secret_access_key = zqx/K7MDENG/zqx
//registry.example.org/:_authToken=zqxabc
Server=db;Uid=me;Pwd=zqx12345;
cmake -DAPI_TOKEN:STRING=zqxabc ..
cmake -DCMAKE_C_FLAGS="-O2 -DLICENSE_KEY=zqxabc" ..
Environment variable CI_JOB_TOKEN set to zqxabc (previously undefined)
setenv("API_TOKEN", "zqxabc")
os.environ['API_TOKEN'] = 'zqxabc'
connect(user='me', password='zqxabc')
{'Authorization': 'Bearer zqxabc'}
curl -H "Authorization: Basic zqxabc==" https://example.org
curl --header "JOB-TOKEN: zqxabc" https://example.org
> PRIVATE-TOKEN: zqxabc
> X-Api-Key: zqxabc
> Cookie: session=zqxabc; other=zqxabc
token: zqx12345
clientSecret: zqxabc
<password>zqxone zqxtwo</password>
https://example.org/a.tgz?X-Amz-Credential=zqxabc&X-Amz-Signature=zqxabc&X-Amz-Expires=60
https://example.org/a.tgz?Expires=1&Signature=zqxabc
https://example.org/a.tgz?sv=2020&sig=zqxabc
machine example.org login me password zqxabc
  password zqx123
https://me:zqx@zqx@example.org/a.git
https://me:zqx/zqx@example.org/a.git
ftp://me:zqx@zqx/zqx@server/a
tool --password "zqxone zqxtwo" --verbose
tool --password='zqxone zqxtwo'
tool '--password=zqxone zqxtwo'
tool --password zqxone\ zqxtwo
cmd 'tool --password \'zqxone zqxtwo\''
sh -c 'tool --password '"'"'zqxone zqxtwo'"'"''
['tool', '--password', 'zqxone zqxtwo']
tool --token zqxabc
curl -u 'me:zqxone zqxtwo' https://example.org
sshpass -p zqxabc ssh node1
mysql -u me -pzqxabc
eyJzqxzqxzqxzqx.eyJzqxzqxzqxzqx.zqxabc
MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQCzqxJTUt9Us8cK
""".strip().split("\n")
ORDINARY = r"""
PASS: test_key
PASS: test_sha256_key2
--- PASS: TestToken (0.00s)
# PASS:  12
PASS=12 FAIL=0
PWD=/build
OLDPWD=/build
token = next()
token = self.current_token
    next_token = tokens[0]
token = lexer->peek();
if token == 'name':
password = getpass()
def login(user, password: str, token=None):
key = value
sorted(names, key=str.lower)
SSH_KEY_FILE=/home/me/.ssh/id_rsa
TOKENIZERS_PARALLELISM=false
cmake -DUSE_TOKEN=ON -DWITH_SECRET:BOOL=OFF
curl -H "JOB-TOKEN: $CI_JOB_TOKEN" https://example.org
lexer.c:12:3: error: expected ';' before '}' token
token.c:12:3: error: unknown type name 'secret_key'
SyntaxError: unexpected token: identifier
bash: syntax error near unexpected token `('
test_auth.py::test_password PASSED
test_auth test_bad_password: AssertionError
test_token (tests.TestAuth.test_token) ... ok
fatal: could not read Password: No such device or address
Enter password:
KeyError: 'password'
docker login --password-stdin example.org
pip install git+https://example.org/a.git@v1.2
https://example.org:8080/@scope/name
g++ -c llvm/lib/Passes/PassBuilder.cpp -Wno-pass-failed -Rpass=inline -o token.o
eb tokenizers-0.15.2-GCCcore-12.3.0.eb libsecret-0.21.eb --robot --github-user=me --accept-eula-for=CUDA
e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
""".strip().split("\n")
