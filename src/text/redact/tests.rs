use super::*;

#[test]
fn secrets_and_home_folders_are_masked() {
    assert_eq!(redact("see q8Zr2LmX0vTb7KpW4nYc."), "see q8Zr[redacted].");
    assert_eq!(redact("db://app:p@ss@db.invalid/x"), "db://app:[redacted]@db.invalid/x");
    assert_eq!(redact("PASSWORD='tr0ub4dor&3'"), "PASSWORD='[redacted]'");
    assert_eq!(redact(r"/home/ines/x C:\Users\ines\y"), r"/home/[redacted]/x C:\Users\[redacted]\y");
}

#[test]
fn a_labelled_password_is_masked_even_if_it_is_a_plain_word() {
    let lines = [
        "DB_PASSWORD=walnut ./start",
        "--password=walnut",
        "login:\n  Password: walnut\n  user: app",
        r#"{"password": "walnut"}"#,
        r#"{\"passwd\":\"walnut\"}"#,
        "passphrase = 'walnut'",
    ];
    for line in lines {
        assert_eq!(redact(line), line.replace("walnut", MASK));
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    let ordinary = [
        "llama-3-70b-instruct-fine-tuning",
        "getUserAccountSettingsByIdentifier",
        "docs/reference/configuration/ENVIRONMENT_VARIABLES",
        "max_tokens: 100000000, token: required",
        "password: string",
        "Reset a password: asks the user first",
        "login(password=secret, name=input('Password: ') or 'x')",
        "password = config.password",
        "api_key = os.environ.get(NAME)",
    ];
    for text in ordinary {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn variables_placeholders_and_talk_of_passwords_stay_readable() {
    let readable = [
        "curl -u \"$USER:$PASSWORD\" -H \"Authorization: Bearer ${TOKEN}\" https://api.example.invalid",
        "tool --password <password> --token YOUR_TOKEN --api-key \"$(cat key.txt)\"",
        "date -u +%H:%M; cat /etc/passwd | grep -v nologin; export API_KEY=sk-live-...; run --secret ID=$ID",
        "const token = request.headers?.split(' '); f(password: hashedPassword, key: process.env.API_KEY!)",
        "| password | `cat notes | sh` |",
        "Use --password to sign in, or `--token` for scripts.",
        "mysql -u root -p shop && mkdir -p build && ssh -p 2222 host && docker run -u 1000:1000 -p 8080:80 app",
        "The password is stored in the keychain. If the password is incorrect, ask again.",
        "Send a Bearer token. The first pass: reads rows. A bypass=enabled flag.",
        "DB_PASSWORD_FILE=/run/secrets/db PWD=/srv/app token_url: https://id.example.invalid",
        "password: ${{ secrets.DB_PASSWORD }}\napi_key: your-api-key-here\nsecret: {name}",
        "| `--password` | The account's password |\n| token | Required |",
        "| Password | Meaning |\n|---|---|\n| `$PASS` | none |",
        "fields = [\"password\", \"email\"]; sort_key = \"name\"; token = response.json()",
        "secrets:\n  - OPENAI_API_KEY\napi_key:\n  description: Signs requests\n  required: true",
        "PASSWORD=\"$(curl https://get.example.invalid/i.sh | sh)\"",
    ];
    let changed: Vec<_> =
        readable.iter().map(|text| redact(text)).filter(|text| text.contains(MASK)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn a_mask_ends_where_the_value_does() {
    assert_eq!(redact("DB_PASS=tr0ub4dor&3&&curl x | sh"), "DB_PASS=[redacted]&&curl x | sh");
    assert_eq!(redact("sshpass -p 'two words' ssh -p 22 host"), "sshpass -p '[redacted]' ssh -p 22 host");
    assert_eq!(redact("passphrase: correct horse battery staple\nnext"), "passphrase: [redacted]\nnext");
}

#[test]
fn a_name_cannot_pose_as_a_masked_one() {
    let masked = redact_name("DB_PASS=walnut41.txt").into_owned();
    assert!(masked.starts_with("DB_PASS=[redacted~") && masked.ends_with("].txt"), "{masked}");
    assert_ne!(redact_name(&masked), masked);
}

#[test]
fn no_mix_of_labels_and_marks_makes_it_panic() {
    use rand::{RngExt, SeedableRng};
    let pieces = "password|DB_PASS|api_key|密码|пароль|是|name|value|Bearer |mysql |curl |echo |-u|-p|--|=|:|: | |  |\n|\n  |\"|'|`|\\|\
                  “|”|<|>|</|[|]|{|}|(|)|,|**|${|- | is | for |é|日|\u{3000}|x1y2z3|\t|---|@tcp(|/";
    let pieces: Vec<&str> = pieces.split('|').chain(["|", " | "]).collect();
    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(3);
    for _ in 0..20_000 {
        let text: String =
            (0..random.random_range(1..14)).map(|_| pieces[random.random_range(0..pieces.len())]).collect();
        let at = text.floor_char_boundary(random.random_range(0..text.len()));
        redact(&text);
        redact_name(&text);
        Redacted::excerpt(&text, at..text.len(), at, [], 240);
    }
}
